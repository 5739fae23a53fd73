/** One run, live: what went wrong, then all of its jobs, then the one that is selected. */

import { Maximize2, Minimize2, Radar } from "lucide-react";
import { lazy, Suspense, useMemo } from "react";
import { Redirect, useParams } from "wouter";
import { definitionHref } from "../../api/hrefs";
import { setParams, useParam } from "../../browser/searchParams";
import { formatDuration, formatPlanTime } from "../../format/time";
import { JobGraph } from "../../graph/JobGraph";
import { Button } from "../../ui/Button";
import { Commit } from "../../ui/Commit";
import { Pending } from "../../ui/EmptyState";
import { ErrorBox, Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { hasEnded, StateBadge, toneOf } from "../../ui/StateBadge";
import { Tabs } from "../../ui/Tabs";
import { RunDuration, Time } from "../../ui/Time";
import { failedJobs, failureOf, jobToShow } from "../job/defaultSelection";
import { JobPanel, type PanelSelection } from "../job/JobPanel";
import { Marks, markedItems, namedMarks } from "../job/Marks";
import { OpenCommands } from "../OpenCommands";
import { Reason } from "../Reason";
import { Cause, LateTag } from "../RunTags";
import { type Job, type Run, useRun } from "../useRun";
import { FailureNotice } from "./FailureNotice";
import { JobActions, RunActions } from "./RunActions";
import { RunDetails } from "./RunDetails";
import { HoldsUp, RunLineage, StartedBy } from "./RunLineage";
import { Timeline } from "./Timeline";

const Snapshot = lazy(() => import("./Snapshot")); // it brings the code editor

const VIEWS = {
  graph: "Graph",
  timeline: "Timeline",
  lineage: "Lineage",
  details: "Details",
  files: "Files",
};

const NO_PLACE = { job: null, items: null, item: null, attempt: null, show: null };

function select(job: string | null, items?: string) {
  if (!job) return;
  const view = new URLSearchParams(location.search).get("view");
  setParams({ ...NO_PLACE, job, items, view: view === "files" ? null : view });
  document.querySelector(".job-panel")?.scrollIntoView({ block: "nearest" }); // on a phone
}

/** While the address names no job, the page moves to the one that matters most. This stops it. */
function stayAt(place: PanelSelection) {
  const params = new URLSearchParams(location.search);
  const named = Object.entries(place).filter(([, value]) => value !== undefined);
  if (named.some(([key, value]) => params.get(key) !== String(value))) {
    setParams(Object.fromEntries(named));
  }
}

export default function RunPage() {
  const { run: id } = useParams<{ run: string }>();
  const { data: run, error } = useRun(id);
  // The short id that lists show is an address too.
  if (/^[0-9a-f]{6,31}$/i.test(id)) return <Redirect to={`/runs?search=${id}`} replace />;
  if (!run) {
    return (
      <Page title="Run" crumbs={[["Runs", "/runs"]]}>
        <Pending error={error} />
      </Page>
    );
  }
  return (
    <Page
      title={formatPlanTime(run)}
      crumbs={[
        ["Runs", "/runs"],
        [run.workflow, definitionHref(run.kind, run.workflow)],
      ]}
      badges={
        <span className="row" role="status" aria-label="The run's state">
          <StateBadge state={run.state} variant="pill" />
          <LateTag run={run} />
        </span>
      }
      actions={<RunActions run={run} />}
    >
      <ErrorBox error={error} />
      <OpenCommands run={run} />
      <RunBody run={run} />
    </Page>
  );
}

function RunBody({ run }: { run: Run }) {
  const [view, setView] = useParam<keyof typeof VIEWS>(
    "view",
    run.jobs.length > 100 ? "timeline" : "graph",
  );
  const [name] = useParam("job");
  const [alone, setAlone] = useParam("alone");
  const job = run.jobs.find((each) => each.name === name) ?? jobToShow(run);
  const shownSnapshot = view === "files" && !alone && run.snapshot;
  const failed = failedJobs(run);
  const explained = [...namedMarks(run), ...failed.slice(0, 1).map((j) => failureOf(j).subject)];
  const graphed = useMemo(
    () => run.jobs.map((each) => ({ ...brief(each), note: noteOn(each) })),
    [run.jobs],
  );
  return (
    <>
      {!alone && (
        <>
          {failed[0] && (
            <FailureNotice
              run={run.id}
              job={failed[0]}
              others={failed.slice(1)}
              onSelect={select}
            />
          )}
          {run.reason && !(failed[0] && run.state === "failed") && (
            <Notice tone={toneOf(run.state)}>
              <Reason text={run.reason} />
            </Notice>
          )}
          <HoldsUp run={run} />
          <StartedBy run={run} />
          <Marks run={run} onSelect={select} />
          <div className="toolbar">
            <Tabs
              label="Views of the run"
              tabs={{ ...VIEWS, files: run.snapshot && VIEWS.files }}
              value={view}
              onChange={setView}
            />
            {name && !hasEnded(run.state) && (
              <Button kind="quiet" icon={Radar} onClick={() => setParams(NO_PLACE)}>
                Follow the run
              </Button>
            )}
            <span className="grow" />
            <div className="run-facts muted">
              <Cause run={run} />
              <span>{run.draft ? "Draft" : `Version ${run.version}`}</span>
              {run.project && <span>Project {run.project}</span>}
              <Commit of={run} />
              {run.started_at && (
                <span>
                  Started <Time at={run.started_at} />
                </span>
              )}
              {run.started_at && run.state !== "waiting" && (
                <span>
                  {run.ended_at ? "Took" : "For"} <RunDuration run={run} />
                </span>
              )}
            </div>
          </div>
          {shownSnapshot ? (
            <Suspense fallback={<Pending />}>
              <Snapshot key={shownSnapshot} snapshot={shownSnapshot} />
            </Suspense>
          ) : (
            <div className="run-view">
              {view === "graph" && (
                <JobGraph jobs={graphed} selected={job?.name} onSelect={select} />
              )}
              {view === "timeline" && <Timeline run={run} selected={job?.name} />}
              {view === "lineage" && <RunLineage run={run} />}
              {view === "details" && <RunDetails run={run} />}
            </div>
          )}
        </>
      )}
      {job && !shownSnapshot && (
        <JobPanel
          run={run}
          job={job.name}
          explained={alone ? [] : explained}
          onRead={stayAt}
          actions={(part) => (
            <>
              <JobActions run={run} {...part} />
              {!part.item && (
                <Button
                  kind="quiet"
                  icon={alone ? Minimize2 : Maximize2}
                  label={alone ? "Show the whole run" : "Show this job alone"}
                  onClick={() => setAlone(alone ? "" : "yes")}
                />
              )}
            </>
          )}
        />
      )}
    </>
  );
}

const brief = ({ name, type, after, state }: Job) => ({ name, type, after, state });

function noteOn(job: Job) {
  const { items, attempts, state, mark } = job;
  if (mark) return "marked by hand";
  if (hasEnded(state) && markedItems(job)) return `${markedItems(job)} marked`;
  if (items)
    return `${items.filter((item) => item.state === "succeeded").length} of ${items.length}`;
  const { started_at, ended_at } = attempts.at(-1) ?? {};
  if (!started_at || !ended_at || state === "waiting" || state === "skipped") return undefined;
  return formatDuration(Date.parse(ended_at) - Date.parse(started_at));
}
