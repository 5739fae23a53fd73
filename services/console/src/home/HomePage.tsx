/** What fails, what is late or stale, what runs now, what comes next, and the executors. */

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { WaitsTag } from "../runs/RunTags";
import { Pending } from "../ui/EmptyState";
import { ErrorBox } from "../ui/Notice";
import { Page } from "../ui/Page";
import { StateBadge } from "../ui/StateBadge";
import { DraftTag } from "../ui/Tag";
import { Duration, PlanTime, RunDuration, Time } from "../ui/Time";
import { NoWorkflows } from "../workflows/NoWorkflows";
import { Executors } from "./Executors";
import { HomeCard } from "./HomeCard";
import { StaleTables } from "./StaleTables";
import { TroubledSlots } from "./TroubledSlots";
import { WaitingApprovals } from "./WaitingApprovals";
import "./home.css";

type Run = Schemas["RunSummary"];

const COUNTED = 10_000;
const figure = (count: number) => count.toLocaleString("en") + (count === COUNTED ? "+" : "");

export default function HomePage() {
  const { data, error } = useGet("/overview", {}, { refetchInterval: POLL_INTERVAL });
  if (!data) {
    return (
      <Page title="Home">
        <Pending error={error} />
      </Page>
    );
  }
  const { totals, failing, late, running, waiting, coming } = data;
  const tile = (label: string, count: number, href: string, tone?: string) => (
    <Link className="card tile" href={href} data-tone={count ? tone : undefined}>
      <span className="muted">{label}</span>
      <strong className="toned">{figure(count)}</strong>
    </Link>
  );
  return (
    <Page title="Home" padded>
      <ErrorBox error={error} />
      <div className="tiles">
        {tile("Failed in 24 hours", totals.failed, "/runs?state=failed", "bad")}
        {tile("Succeeded in 24 hours", totals.succeeded, "/runs?state=succeeded")}
        {tile("Running", totals.running, "/runs?state=running", "busy")}
        {tile("Waiting", totals.waiting, "/runs?state=waiting")}
      </div>
      <div className="home">
        {totals.workflows ? (
          <div className="stack">
            <WaitingApprovals />
            <TroubledSlots />
            <HomeCard
              title="Failing"
              total={totals.failing}
              tone="bad"
              none="No workflow is failing."
            >
              {failing.map((run) => row(run, <Time at={run.ended_at} />, whyFailing(run)))}
            </HomeCard>
            <StaleTables of={data} />
            <HomeCard title="Late" total={totals.late} tone="warn" none="No run is late.">
              {late.map((run) =>
                row(
                  run,
                  <>
                    late by <Duration from={run.late_since} />
                  </>,
                ),
              )}
            </HomeCard>
            <HomeCard
              title="Running and waiting"
              total={totals.running + totals.waiting}
              none="Nothing runs now."
            >
              {running.map((run) => row(run, <RunDuration run={run} />))}
              {waiting.map((run) => row(run, <Time at={run.created_at} />))}
            </HomeCard>
          </div>
        ) : (
          <div className="stack">
            <TroubledSlots />
            <StaleTables of={data} />
            <div className="card">
              <NoWorkflows />
            </div>
          </div>
        )}
        <div className="stack">
          <HomeCard title="Next" none="No started workflow has a schedule.">
            {coming.map(({ workflow, schedule, words, at }) => (
              <Link key={`${workflow} ${schedule}`} href={`/workflows/${workflow}`}>
                <strong className="clip">{workflow}</strong>
                <span className="muted clip grow" title={words}>
                  {words}
                </span>
                <Time at={at} />
              </Link>
            ))}
          </HomeCard>
          <Executors />
        </div>
      </div>
    </Page>
  );
}

/** A failure stands through a rerun, until that succeeds. */
function whyFailing({ state, reason }: Run) {
  if (state === "failed") return reason;
  return `It failed, and ${state === "cancelled" ? "its rerun was cancelled" : "is being rerun"}`;
}

const row = (run: Run, when: ReactNode, reason = run.reason) => (
  <Link key={run.id} href={`/runs/${run.id}`}>
    <StateBadge state={run.state} variant="icon" />
    <div className="grow">
      <div className="row wrap run-title">
        <strong className="clip">{run.workflow}</strong>
        {run.draft && <DraftTag />}
        <WaitsTag run={run} />
        <span className="muted clip">
          <PlanTime of={run} />
        </span>
      </div>
      {reason && (
        <div className="muted run-reason" title={reason}>
          {reason}
        </div>
      )}
    </div>
    <span className="muted">{when}</span>
  </Link>
);
