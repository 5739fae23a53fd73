/** What is looked after between a workflow's runs: replication slots, and triggers on files. */
import type { ReactNode } from "react";
import { SlotTable, useSlots } from "../activity/ReplicationSlotsPage";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { capitalize } from "../format/text";
import type { Tone } from "../ui/Notice";
import { type Column, Table, timeColumn } from "../ui/Table";
import { Tag } from "../ui/Tag";
import type { Workflow } from "./useWorkflow";

type Trigger = Schemas["FileTrigger"];

const STATUSES: Record<Trigger["status"], [Tone | undefined, string]> = {
  starting: [undefined, "It has not had its first look."],
  watching: ["good", ""],
  failing: ["bad", ""],
  holding: ["warn", "New files wait until the workflow is idle, to show whether it writes them."],
  looping: [
    "bad",
    "The workflow seems to write these files itself, so they start no run. Change it, or stop and start it.",
  ],
  stopped: [undefined, "New files start their runs when the workflow is started."],
};

const COLUMNS: Column<Trigger>[] = [
  { title: "Files", width: "36%", variant: "wraps", cell: ({ path }) => <code>{path}</code> },
  {
    title: "State",
    variant: "wraps",
    cell: ({ status, error }) => (
      <>
        <Tag tone={STATUSES[status][0]}>{capitalize(status)}</Tag>{" "}
        <span className="muted">{error ? capitalize(error) : STATUSES[status][1]}</span>
      </>
    ),
  },
  timeColumn("Last look", ({ looked_at }) => looked_at),
];

export function Watches({ workflow: { name, version, events } }: { workflow: Workflow }) {
  const slots = useSlots(name);
  const enabled = Boolean(version && events?.some(({ file }) => file));
  const triggers = useList(
    "/workflows/{name}/file-triggers",
    { path: { name } },
    { live: true, enabled },
  );
  return (
    <>
      {Boolean(slots.items?.length) && (
        <Card title="Replication slots">
          <SlotTable list={slots} />
        </Card>
      )}
      {enabled && (
        <Card title="Triggers on files">
          <Table
            label="Triggers on files"
            list={triggers}
            columns={COLUMNS}
            rowKey={({ file }) => file}
            empty={null}
          />
        </Card>
      )}
    </>
  );
}

const Card = ({ title, children }: { title: string; children: ReactNode }) => (
  <section className="card watches">
    <header>
      <h2>{title}</h2>
    </header>
    {children}
  </section>
);
