import { Play } from "lucide-react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import type { paths } from "../api/schema";
import type { RowSelection } from "../bulk/useRowSelection";
import { formatPlanTime } from "../format/time";
import { EmptyState } from "../ui/EmptyState";
import { StateBadge } from "../ui/StateBadge";
import { type Column, Table } from "../ui/Table";
import { DraftTag } from "../ui/Tag";
import { PlanTime, RunDuration, Time } from "../ui/Time";
import { NothingFound } from "../ui/useSearch";
import { Reason } from "./Reason";
import { Cause, LateTag, WaitsTag } from "./RunTags";

type Run = Schemas["RunSummary"];

const COLUMNS: Column<Run>[] = [
  { title: "State", width: 132, cell: (run) => <StateBadge state={run.state} /> },
  {
    title: "Workflow",
    width: 240,
    cell: (run) => (
      <span className="row">
        <Link className="clip" href={`/runs/${run.id}`}>
          <strong>{run.workflow}</strong>
        </Link>
        {run.draft && <DraftTag />}
        <WaitsTag run={run} />
        <LateTag run={run} />
      </span>
    ),
  },
  { title: "Plan time", width: 230, cell: (run) => <PlanTime of={run} /> },
  { title: "Started by", width: "13%", variant: "minor", cell: (run) => <Cause run={run} /> },
  {
    title: "Reason",
    variant: "minor",
    cell: ({ reason }) => (
      <span className="muted" title={reason ?? undefined}>
        <Reason text={reason} />
      </span>
    ),
  },
  {
    title: "Took",
    width: 84,
    variant: "end",
    cell: (run) => <RunDuration run={run} />,
  },
  {
    title: "Made",
    width: 96,
    variant: "end",
    cell: (run) => (
      <span className="muted">
        <Time at={run.created_at} />
      </span>
    ),
  },
];

const nameOf = (run: Run) => `${run.workflow} for ${formatPlanTime(run)}`;

type RunFilter = NonNullable<paths["/runs"]["get"]["parameters"]["query"]>;

/** The runs that fit, newest first. */
export function RunTable({ selection, ...query }: RunFilter & { selection?: RowSelection }) {
  const list = useList("/runs", { query }, { live: true });
  const narrowed = query.tag || query.since || query.until;
  const empty = narrowed ? (
    <EmptyState icon={Play} title="No run fits">
      Try another period, or another tag.
    </EmptyState>
  ) : (
    <EmptyState
      icon={Play}
      title={query.state ? `No run is in the state “${query.state}”` : "No runs"}
    >
      A run of {query.workflow ? `“${query.workflow}”` : "a workflow"} appears here when it is
      started by hand, by a schedule or by an event.
    </EmptyState>
  );
  return (
    <Table
      label="Runs"
      list={list}
      columns={[...(selection?.columns<Run>(({ id }) => id, nameOf) ?? []), ...COLUMNS]}
      rowKey={({ id }) => id}
      href={({ id }) => `/runs/${id}`}
      empty={query.search ? <NothingFound search={query.search} /> : empty}
    />
  );
}
