import type { Schemas } from "../../api/client";
import { setParams } from "../../browser/searchParams";
import { StateBadge } from "../../ui/StateBadge";
import { type Column, Table } from "../../ui/Table";
import { Tag } from "../../ui/Tag";
import { Duration, Time } from "../../ui/Time";

type Attempt = Schemas["AttemptView"];

const ANSWERS = {
  yes: "Headrace found that it committed.",
  no: "Headrace found that it did not commit.",
  partly: "Part of it was committed.",
};

const COLUMNS: Column<Attempt>[] = [
  {
    title: "Attempt",
    width: 104,
    cell: ({ number }) => (
      <button
        type="button"
        title="Show its log"
        onClick={() => setParams({ attempt: number, show: "run" })}
      >
        <strong>Attempt {number}</strong>
      </button>
    ),
  },
  { title: "State", width: 120, cell: ({ state }) => <StateBadge state={state} /> },
  {
    title: "Returned",
    width: 90,
    cell: ({ number, has_table, has_output }) =>
      (has_table || has_output) && (
        <button
          type="button"
          className="text-button"
          onClick={() => setParams({ attempt: number, show: "result" })}
        >
          {has_table ? "Table" : "Output"}
        </button>
      ),
  },
  {
    title: "Started",
    width: 220,
    variant: "minor",
    cell: (each) => <Time at={each.started_at} exact />,
  },
  {
    title: "Queued",
    width: 76,
    variant: "end minor",
    cell: (each) => <Duration from={each.queued_at} to={each.started_at ?? each.ended_at} />,
  },
  {
    title: "Took",
    width: 76,
    variant: "end",
    cell: (each) => <Duration from={each.started_at} to={each.ended_at} />,
  },
  {
    title: "Executor",
    width: "18%",
    variant: "minor",
    cell: ({ executor }) => <span className="muted">{executor}</span>,
  },
  {
    title: "Error",
    variant: "wraps",
    cell: ({ failure, error, committed, interruption, late_report }) => (
      <>
        {failure && failure !== "error" && <Tag tone="bad">{failure}</Tag>} {error}
        {interruption && committed && committed !== "maybe" && (
          <div className="muted">
            Its commit was interrupted: {interruption}. {ANSWERS[committed]}
          </div>
        )}
        {late_report && <div className="muted">Reported afterwards: {late_report}</div>}
      </>
    ),
  },
];

export function Attempts({ attempts }: { attempts: Attempt[] }) {
  const list = { items: attempts.toReversed() };
  return (
    <Table
      label="Attempts"
      list={list}
      columns={COLUMNS}
      rowKey={({ number }) => number}
      empty={null}
    />
  );
}
