/** A workflow's first tab: how its runs went, its jobs, and when it runs. */

import { Link } from "wouter";
import { useParam } from "../browser/searchParams";
import { pluralize } from "../format/text";
import { JobGraph } from "../graph/JobGraph";
import { DescriptionList } from "../ui/DescriptionList";
import { Time } from "../ui/Time";
import { RunGrid } from "./RunGrid";
import { UpstreamInputs } from "./UpstreamInputs";
import type { Workflow } from "./useWorkflow";
import { Watches } from "./Watches";

export function WorkflowOverview({ workflow }: { workflow: Workflow }) {
  const { name, jobs, next_run_at, tags } = workflow;
  const [job, setJob] = useParam("job");
  const lines = (texts: string[]) =>
    texts.length > 0 && [...new Set(texts)].map((text) => <div key={text}>{text}</div>);
  return (
    <>
      <RunGrid name={name} job={job} onJob={setJob} />
      <Watches key={name} workflow={workflow} />
      <div className="workflow-summary">
        <section className="card">
          <header>
            <h2>{pluralize(jobs.length, "job")}</h2>
          </header>
          <JobGraph jobs={jobs} selected={job} onSelect={(name) => setJob(name ?? "")} />
        </section>
        <section className="card">
          <header>
            <h2>About</h2>
          </header>
          <div className="stack padded">
            {workflow.description && <p>{workflow.description}</p>}
            <DescriptionList
              facts={{
                Schedule: lines(Object.values(workflow.schedules_in_words)),
                Events: lines(workflow.events?.map(({ type, file }) => type ?? file ?? "") ?? []),
                Upstream: workflow.upstream && <UpstreamInputs name={name} />,
                "Next run": next_run_at && (
                  <>
                    <Time at={next_run_at} zone={workflow.run_timezone} exact />{" "}
                    <span className="muted">
                      (<Time at={next_run_at} />)
                    </span>
                  </>
                ),
                "Stopped by": workflow.stopped_by,
                Mode: workflow.mode,
                "Time zone": workflow.run_timezone,
                Parameters: Object.keys(workflow.params ?? {}).join(", "),
                Project: workflow.project && (
                  <>
                    {workflow.project}
                    <div className="muted">Its next apply replaces edits that are made here.</div>
                  </>
                ),
                Tables: (
                  <Link className="link" href={`/tables?workflow=${name}`}>
                    Those that it reads or writes
                  </Link>
                ),
                Owner: workflow.owner,
                Version:
                  workflow.version ?? "Only a draft, which nothing starts until it is submitted",
                Tags: tags && (
                  <span className="row wrap">
                    {tags.map((tag) => (
                      <Link
                        key={tag}
                        className="tag"
                        href={`/workflows?${new URLSearchParams({ tag })}`}
                      >
                        {tag}
                      </Link>
                    ))}
                  </span>
                ),
              }}
            />
          </div>
        </section>
      </div>
    </>
  );
}
