/** A run of the draft, shown beside the code. */
import { X } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useAction } from "../../api/queries";
import { useApi, useCan } from "../../api/workspace";
import { setParams, useParam } from "../../browser/searchParams";
import { JobPanel } from "../../runs/job/JobPanel";
import { OpenCommands } from "../../runs/OpenCommands";
import { hasOpenCommand, useRun } from "../../runs/useRun";
import { Button } from "../../ui/Button";
import { Pending } from "../../ui/EmptyState";
import { hasEnded, StateBadge } from "../../ui/StateBadge";
import { RunDuration } from "../../ui/Time";

/** The one that the address names, if any. */
export function useShownRun() {
  const [id] = useParam("run");
  const { data: run, error } = useRun(id);
  return id ? { run, error } : undefined;
}

type Props = NonNullable<ReturnType<typeof useShownRun>> & {
  /** It is shown if it ran. Otherwise the one being read is, or the cause of a failure, or the last that ran. */
  job?: string;
};

export function TrialRunPanel({ run, error, job }: Props) {
  const [api, canCancel] = [useApi(), useCan("operator")];
  const cancel = useAction((run: string) =>
    api.POST("/runs/{run}/cancel", { params: { path: { run } } }),
  );
  const jobs = run?.jobs.filter(({ state }) => state !== "skipped" && state !== "waiting") ?? [];
  const [read, setRead] = useState<Record<string, string>>({});
  const shown =
    jobs.find(({ name }) => name === job) ??
    jobs.find(({ name }) => name === read[run?.id ?? ""]) ??
    jobs.find(({ name }) => name === run?.failed_jobs[0]) ??
    jobs.find(({ state }) => state === "failed") ??
    jobs.at(-1) ??
    run?.jobs[0];
  return (
    <section className="trial nokey" aria-label="Run">
      <header className="row">
        <h2>Run</h2>
        {run && (
          <>
            <StateBadge state={run.state} />
            <span className="muted">
              <RunDuration run={run} />
            </span>
            <span className="muted clip">{run.reason}</span>
          </>
        )}
        <span className="grow" />
        {run && canCancel && !hasEnded(run.state) && !hasOpenCommand(run, "cancel") && (
          <Button className="small" busy={cancel.isPending} onClick={() => cancel.mutate(run.id)}>
            Cancel
          </Button>
        )}
        {run && (
          <Link className="link" href={`/runs/${run.id}`}>
            Open the run
          </Link>
        )}
        <Button
          kind="quiet"
          icon={X}
          label="Close the run"
          onClick={() => setParams({ run: null })}
        />
      </header>
      {run && <OpenCommands run={run} />}
      {run && shown ? (
        <JobPanel
          run={run}
          job={shown.name}
          onRead={({ job }) => read[run.id] === job || setRead({ [run.id]: job })}
        />
      ) : (
        <Pending error={error} />
      )}
    </section>
  );
}
