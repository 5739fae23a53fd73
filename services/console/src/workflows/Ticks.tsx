/** Why a workflow ran or did not: the answer for now or any time, and every fire and event. */
import { CalendarClock } from "lucide-react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { POLL_INTERVAL, useGet, useList } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { zoneLabel } from "../format/time";
import { Reason } from "../runs/Reason";
import { EmptyState } from "../ui/EmptyState";
import { ErrorBox } from "../ui/Notice";
import { StateBadge } from "../ui/StateBadge";
import { type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { PlanTime, Time } from "../ui/Time";

const COLUMNS: Column<Schemas["TickView"]>[] = [
  { title: "Plan time", width: 230, cell: (tick) => <PlanTime of={tick} /> },
  {
    title: "Cause",
    width: "26%",
    cell: ({ cause, trigger, event }) => (
      <>
        <span className="muted">{cause}</span>{" "}
        {event ? (
          <Link className="link" href={`/events?event=${event}`}>
            {trigger}
          </Link>
        ) : (
          trigger
        )}
      </>
    ),
  },
  {
    title: "What came of it",
    variant: "wraps",
    cell: ({ run, run_state, reason }) =>
      run && run_state ? (
        <Link href={`/runs/${run}`}>
          <StateBadge state={run_state} />
        </Link>
      ) : (
        <>
          <Tag>no run</Tag> <Reason text={reason} />
        </>
      ),
  },
  { title: "Seen", width: 100, variant: "end minor", cell: (tick) => <Time at={tick.at} /> },
];

export function Ticks({ name, zone }: { name: string; zone: string }) {
  const [at, setAt] = useParam("at");
  const why = useGet(
    "/workflows/{name}/why",
    { path: { name }, query: { at: at || undefined } },
    { refetchInterval: POLL_INTERVAL },
  );
  const list = useList("/workflows/{name}/ticks", { path: { name } }, { live: true });
  const empty = (
    <EmptyState icon={CalendarClock} title="No ticks yet">
      Each time that its schedule fires or an event reaches it, this says what came of it.
    </EmptyState>
  );
  return (
    <>
      <section className="why stack padded" aria-label="Why">
        <div className="row wrap">
          <h2 className="grow">{at ? "Why it ran then, or did not" : "Where it stands"}</h2>
          <label className="row wrap muted">
            Ask about a plan time ({zoneLabel(zone)})
            <input
              type="datetime-local"
              value={at}
              onChange={(event) => setAt(event.target.value)}
            />
          </label>
        </div>
        <ErrorBox error={why.error} />
        <ul>
          {[...new Set(why.data?.reasons)].map((reason) => (
            <li key={reason}>
              <Reason text={reason} />
            </li>
          ))}
        </ul>
      </section>
      <Table
        label="Ticks"
        list={list}
        columns={COLUMNS}
        rowKey={({ id }) => id}
        href={({ run }) => run && `/runs/${run}`}
        empty={empty}
      />
    </>
  );
}
