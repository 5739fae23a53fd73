/** A run among the tables: what started it, what its jobs read and wrote, and what it holds up. */
import { Table2 } from "lucide-react";
import { useEffect } from "react";
import type { Schemas } from "../../api/client";
import { POLL_INTERVAL, useGet } from "../../api/queries";
import { pluralize } from "../../format/text";
import { Downstream } from "../../lineage/Downstream";
import { InputLink, Several, TableLink } from "../../lineage/links";
import { EmptyState } from "../../ui/EmptyState";
import { Notice } from "../../ui/Notice";
import { hasEnded } from "../../ui/StateBadge";
import { type Column, Table } from "../../ui/Table";
import { RunLink } from "../Reason";
import type { Run } from "../useRun";

export function StartedBy({ run: { upstream } }: { run: Run }) {
  const input = ({ input, count, updates }: Run["upstream"][number]) => {
    const last = updates.at(-1);
    return (
      <>
        <InputLink name={input} />
        {last && (
          <>
            {" "}
            ({count > 1 && `${count} updates, the last by `}run <RunLink id={last.run} /> of{" "}
            {last.workflow})
          </>
        )}
      </>
    );
  };
  return upstream.length ? (
    <Notice>
      Started by updates of <Several of={upstream} most={3} show={input} />.
    </Notice>
  ) : null;
}

export function HoldsUp({ run: { holds_up: held } }: { run: Run }) {
  return held?.tables?.length || held?.workflows?.length ? (
    <Notice tone="warn">
      <div className="impact">
        <Downstream lead="It holds up" of={held} />
      </div>
    </Notice>
  ) : null;
}

const written = ({ id, rows }: Schemas["WrittenTable"]) => (
  <>
    <TableLink id={id} />
    {rows !== null && <span className="muted"> ({pluralize(rows, "row")})</span>}
  </>
);

const COLUMNS: Column<Schemas["JobTables"]>[] = [
  { title: "Job", width: "20%", cell: ({ job }) => <strong>{job}</strong> },
  {
    title: "Reads, as last known",
    variant: "wraps",
    cell: ({ reads }) => <Several of={reads} show={(id) => <TableLink id={id} />} />,
  },
  {
    title: "Wrote in this run",
    variant: "wraps",
    cell: ({ writes, unknown }) => (
      <>
        <Several of={writes} show={written} />
        {!writes.length && !unknown && <span className="muted">Nothing</span>}
        {unknown && <div className="muted">Not all is known: {unknown}</div>}
      </>
    ),
  },
];

export function RunLineage({ run }: { run: Run }) {
  const isOver = hasEnded(run.state);
  const { data, error, refetch } = useGet(
    "/runs/{run}/tables",
    { path: { run: run.id } },
    { refetchInterval: !isOver && POLL_INTERVAL },
  );
  useEffect(() => {
    if (isOver) void refetch();
  }, [isOver, refetch]);
  return (
    <Table
      label="Tables of the run"
      list={{ items: data?.jobs, error }}
      columns={COLUMNS}
      rowKey={({ job }) => job}
      empty={<EmptyState icon={Table2} title="No job of it is known to read or write a table" />}
    />
  );
}
