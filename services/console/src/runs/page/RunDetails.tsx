import { Link } from "wouter";
import { DescriptionList } from "../../ui/DescriptionList";
import { PlanTime, Time } from "../../ui/Time";
import { RunLink } from "../Reason";
import type { Run } from "../useRun";

export function RunDetails({ run }: { run: Run }) {
  const time = (at: string | null) => at && <Time at={at} exact />;
  const params = Object.entries(run.params).map(([name, value]) => [
    name,
    <pre key={name}>{value}</pre>,
  ]);
  return (
    <div className="run-details padded" tabIndex={0}>
      <DescriptionList
        facts={{
          Id: <code>{run.id}</code>,
          "Plan time": <PlanTime of={run} />,
          Cause: [run.cause, run.trigger].filter(Boolean).join(": "),
          Project: run.project,
          Commit: run.commit && (
            <>
              <code>{run.commit}</code>
              {run.clean === false && ", with changes that were not committed"}
            </>
          ),
          Snapshot: run.snapshot && <code>{run.snapshot}</code>,
          "Made by": run.created_by,
          "Runs as": run.run_as,
          Made: time(run.created_at),
          Started: time(run.started_at),
          Ended: time(run.ended_at),
          "Late since": time(run.late_since),
          "Parent run": run.parent_run && <RunLink id={run.parent_run} />,
          Backfill: run.backfill && (
            <Link className="link" href={`/runs?backfill=${run.backfill}`}>
              Backfill {run.backfill}
            </Link>
          ),
        }}
      />
      <div className="stack">
        <h2>Parameters</h2>
        {params.length ? (
          <DescriptionList facts={Object.fromEntries(params)} />
        ) : (
          <p className="muted">It has none.</p>
        )}
        {run.event && (
          <>
            <h2>Event</h2>
            <pre>{JSON.stringify(run.event, null, 2)}</pre>
          </>
        )}
      </div>
    </div>
  );
}
