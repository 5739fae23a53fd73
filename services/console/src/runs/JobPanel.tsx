/** One job of a run: its items and attempts, its logs and its result. It fills a flex column. */
import { CircleDashed } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { JobIcon } from "../graph/JobIcon";
import { textOf } from "../output/cells";
import { JobResult } from "../output/JobResult";
import { LogView } from "../output/LogView";
import { setParams, useParam } from "../ui/address";
import { Empty } from "../ui/Empty";
import { Notice } from "../ui/Notice";
import { StateBadge, toneOf } from "../ui/StateBadge";
import { Tabs } from "../ui/Tabs";
import { Attempts } from "./Attempts";
import { attemptToShow } from "./choosing";
import type { Job } from "./live";
import { Reason, RunLink } from "./Reason";
import "./runs.css";

type Shown = "result" | "run" | "submit" | "attempts";

interface Props {
  run: Schemas["RunView"];
  job: string;
  /** The page shows the job's error already. */
  errorIsShown?: boolean;
  /** Actions, at the end of its bar. */
  children?: ReactNode;
}

export function JobPanel({ run, job: name, ...rest }: Props) {
  const job = run.jobs.find((each) => each.name === name);
  return job ? <Panel run={run.id} job={job} {...rest} /> : null;
}

function Panel({
  run,
  job,
  errorIsShown,
  children,
}: Omit<Props, "run" | "job"> & { run: string; job: Job }) {
  const [index] = useParam("item");
  const [number, setNumber] = useParam("attempt");
  const [asked, setShown] = useParam<Shown>("show");
  const { item, attempts, attempt, standing } = attemptToShow(job, index, number);
  const isLast = attempt === attempts.at(-1);
  const hasResult = isLast && (standing.has_table || (standing.output ?? "") !== "");
  const tabs = {
    result: hasResult && "Result",
    run: "Run log",
    submit: "Submit log",
    attempts: (
      <>
        Attempts <span className="tag">{attempts.length}</span>
      </>
    ),
  };
  const shown = tabs[asked] ? asked : isLast && standing.has_table ? "result" : "run";
  const state = isLast ? standing.state : (attempt?.state ?? standing.state);
  const reason = isLast ? standing.reason : attempt?.error;
  const repeats = errorIsShown && isLast && item === attemptToShow(job).item;
  const address = attempt && { run, job: job.name, attempt: attempt.number, item: attempt.item };
  return (
    <section className="job-panel" aria-label={`Job ${job.name}`}>
      <div className="toolbar">
        <JobIcon type={job.type} />
        <h2 className="clip">{job.name}</h2>
        <StateBadge state={state} look="pill" />
        {job.optional && <span className="tag">optional</span>}
        {item && (
          <select
            aria-label="Item"
            value={item.index}
            onChange={(event) => setParams({ item: event.target.value, attempt: null })}
          >
            {job.items?.map((each) => (
              <option key={each.index} value={each.index}>
                {each.index}: {textOf(each.item).slice(0, 40)} ({each.state})
              </option>
            ))}
          </select>
        )}
        {attempts.length > 1 && (
          <select
            aria-label="Attempt"
            value={attempt?.number}
            onChange={(event) => setNumber(event.target.value)}
          >
            {attempts.map((each) => (
              <option key={each.number} value={each.number}>
                Attempt {each.number}
              </option>
            ))}
          </select>
        )}
        {attempt && <Tabs label="Parts of the job" tabs={tabs} value={shown} onChange={setShown} />}
        {attempt?.child_run && (
          <span>
            Its run: <RunLink id={attempt.child_run} />
          </span>
        )}
        <span className="grow" />
        {children}
      </div>
      {address && reason && !repeats && (
        <Notice tone={toneOf(state)}>
          <div className="failure" tabIndex={0}>
            <div>
              <Reason text={reason} />
            </div>
          </div>
        </Notice>
      )}
      {attempt?.late_report && (
        <Notice tone="warn">Its executor reported afterwards: {attempt.late_report}</Notice>
      )}
      {!address ? (
        <Empty
          icon={CircleDashed}
          title={state === "waiting" ? "It has not started" : "It did not run"}
        >
          <Reason text={reason} />
        </Empty>
      ) : shown === "attempts" ? (
        <Attempts attempts={attempts} />
      ) : shown !== "result" ? (
        <LogView key={JSON.stringify([address, shown])} {...address} stream={shown} />
      ) : standing.has_table ? (
        <JobResult key={JSON.stringify(address)} {...address} />
      ) : (
        <div className="job-output padded" tabIndex={0}>
          {standing.output_changed && <span className="tag">{standing.output_changed}</span>}
          <pre>
            {typeof standing.output === "string"
              ? standing.output
              : JSON.stringify(standing.output, null, 2)}
          </pre>
        </div>
      )}
    </section>
  );
}
