import { BellRing } from "lucide-react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { NothingFound, useSearch } from "../ui/useSearch";

type Alert = Schemas["AlertView"];

const TONES = { sent: "good", sending: "busy", abandoned: "bad" };
const hrefOf = ({ run, workflow }: Alert) =>
  run ? `/runs/${run}` : `/workflows/${workflow}?tab=ticks`;

const COLUMNS: Column<Alert>[] = [
  {
    title: "Alert",
    width: "28%",
    cell: (alert) => (
      <Link href={hrefOf(alert)}>
        <strong>{alert.subject}</strong>
      </Link>
    ),
  },
  {
    title: "Text",
    look: "minor",
    cell: ({ text }) => (
      <span className="muted" title={text}>
        {text}
      </span>
    ),
  },
  { title: "Notifier", width: 130, cell: ({ notifier }) => notifier },
  {
    title: "Delivery",
    width: "24%",
    look: "wraps",
    cell: ({ state, error, tries }) => (
      <>
        <span className="tag" data-tone={TONES[state]}>
          {state}
        </span>{" "}
        {state !== "sent" && error && `Try ${tries}: ${error}`}
      </>
    ),
  },
  { title: "Raised", width: 96, look: "end", cell: (alert) => <Time at={alert.created_at} /> },
];

export function AlertTable({ workflow, search }: { workflow?: string; search?: string }) {
  const list = useList("/alerts", { query: { workflow, search } }, { live: true });
  const empty = search ? (
    <NothingFound search={search} />
  ) : (
    <Empty icon={BellRing} title="No alerts have been raised">
      Add a notifier, and name it in a workflow's alerts, to hear when a run fails or is late.
    </Empty>
  );
  return (
    <Table
      label="Alerts"
      list={list}
      columns={COLUMNS}
      rowKey={({ id }) => id}
      href={hrefOf}
      empty={empty}
    />
  );
}

export default function AlertsPage() {
  const { search, box } = useSearch("Workflow or notifier");
  return (
    <Page title="Alerts" toolbar={box}>
      <AlertTable search={search} />
    </Page>
  );
}
