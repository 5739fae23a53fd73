import { BellRing } from "lucide-react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { tableHref } from "../api/hrefs";
import { useList } from "../api/queries";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { NothingFound, useSearch } from "../ui/useSearch";

type Alert = Schemas["AlertView"];

const TONES = { sent: "good", sending: "busy", abandoned: "bad" } as const;
const hrefOf = ({ run, table, workflow }: Alert) =>
  run ? `/runs/${run}` : table ? tableHref(table) : `/workflows/${workflow}?tab=ticks`;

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
    variant: "minor",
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
    variant: "wraps",
    cell: ({ state, error, tries }) => (
      <>
        <Tag tone={TONES[state]}>{state}</Tag>{" "}
        {state !== "sent" && error && `Try ${tries}: ${error}`}
      </>
    ),
  },
  { title: "Raised", width: 96, variant: "end", cell: (alert) => <Time at={alert.created_at} /> },
];

export function AlertTable({ workflow, search }: { workflow?: string; search?: string }) {
  const list = useList("/alerts", { query: { workflow, search } }, { live: true });
  const empty = search ? (
    <NothingFound search={search} />
  ) : (
    <EmptyState icon={BellRing} title="No alerts have been raised">
      Add a notifier, and name it in a workflow's alerts, to hear when a run fails or is late.
    </EmptyState>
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
  const { search, box } = useSearch("Workflow, table or notifier");
  return (
    <Page title="Alerts" toolbar={box}>
      <AlertTable search={search} />
    </Page>
  );
}
