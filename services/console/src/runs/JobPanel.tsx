/** One job of a run: its items and attempts, its logs and its result. It fills a flex column. */
import { CircleDashed } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import type { Schemas } from "../api/client";
import { Approval } from "../approvals/Approval";
import { JobIcon } from "../graph/JobIcon";
import { JobOutput } from "../output/JobOutput";
import { JobResult } from "../output/JobResult";
import { LogView } from "../output/LogView";
import { setParams, useParam } from "../ui/address";
import { Empty } from "../ui/Empty";
import { Notice } from "../ui/Notice";
import { StateBadge, toneOf } from "../ui/StateBadge";
import { Tabs } from "../ui/Tabs";
import { Attempts } from "./Attempts";
import { attemptToShow, type Part } from "./choosing";
import { type ItemFilter, Items, ItemTabs } from "./Items";
import { labelsOf } from "./labels";
import type { Item, Job } from "./live";
import { MarkTag } from "./Marks";
import { Reason, RunLink } from "./Reason";
import "./runs.css";

type Shown = "question" | "result" | "run" | "submit" | "attempts";

/** What is on show, by its keys in the address. */
export type Place = { job: string; item?: number; attempt?: number; show?: Shown };

interface Props {
  run: Schemas["RunView"];
  job: string;
  /** The jobs and items whose reasons the page gives already. */
  explained?: (Job | Item)[];
  /** What can be done to the job, or to the item on show, at the end of its bar. */
  actions?: (part: Part) => ReactNode;
  /** Someone is reading here, so the page must not move on by itself. */
  onRead?: (place: Place) => void;
}

export function JobPanel({ run, job: name, ...rest }: Props) {
  const job = run.jobs.find((each) => each.name === name);
  return job ? <Panel run={run.id} job={job} {...rest} /> : null;
}

function Panel({
  run,
  job,
  explained,
  actions,
  onRead,
}: Omit<Props, "run" | "job"> & { run: string; job: Job }) {
  const [index] = useParam("item");
  const [filter] = useParam<ItemFilter>("items");
  const [number, setNumber] = useParam("attempt");
  const [asked, setShown] = useParam<Shown>("show");
  const labels = useMemo(() => labelsOf(job.items?.map(({ item }) => item) ?? []), [job.items]);
  const { item, attempts, attempt, standing } = attemptToShow(job, index, number);
  const isLast = attempt === attempts.at(-1);
  const tabs = {
    question: attempt?.question && "Question",
    result: (attempt?.has_table || attempt?.has_output) && "Result",
    run: !attempt?.question && "Run log",
    submit: !attempt?.question && "Submit log",
    attempts: (
      <>
        Attempts <span className="tag">{attempts.length}</span>
      </>
    ),
  };
  const usual = (isLast ? standing : attempt)?.has_table ? "result" : "run";
  const shown = tabs[asked] ? asked : attempt?.question ? "question" : usual;
  const address = attempt && { run, job: job.name, attempt: attempt.number, item: attempt.item };
  const listed = item && filter ? job.items : undefined;
  const stay = () => onRead?.({ job: job.name, item: item?.index });
  const stayExactly = () =>
    attempt && onRead?.({ job: job.name, attempt: attempt.number, show: shown });
  const attemptBar = (
    <>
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
    </>
  );
  return (
    <section
      className="job-panel"
      aria-label={`Job ${job.name}`}
      onPointerDownCapture={stay}
      onFocusCapture={stay}
    >
      <div className="toolbar">
        <JobIcon type={job.type} />
        <h2 className="clip">{job.name}</h2>
        <StateBadge state={job.state} look="pill" />
        <MarkTag of={job} />
        {job.optional && <span className="tag">optional</span>}
        {job.items?.length ? <ItemTabs items={job.items} filter={filter} /> : attemptBar}
        <div className="row panel-actions">{actions?.({ job })}</div>
      </div>
      {item && !listed && (
        <section className="toolbar" aria-label={`Item ${item.index}`}>
          <h3 className="item-title">
            Item {item.index} <span className="muted">({labels[item.index]})</span>
          </h3>
          <StateBadge state={item.state} />
          <MarkTag of={item} />
          {attemptBar}
          <div className="row panel-actions">{actions?.({ job, item })}</div>
        </section>
      )}
      {!listed && attempt && (
        <AttemptNotices
          attempt={attempt}
          count={attempts.length}
          standing={isLast ? standing : undefined}
          isExplained={explained?.includes(standing)}
        />
      )}
      {listed ? (
        <div className="job-body" onPointerMoveCapture={stay}>
          <Items key={job.name} items={listed} labels={labels} filter={filter} />
        </div>
      ) : address ? (
        <div
          key={JSON.stringify([address, shown])}
          className="job-body"
          onPointerMoveCapture={stay}
          onWheelCapture={() => {
            stay();
            stayExactly();
          }}
          onPointerDownCapture={stayExactly}
          onFocusCapture={stayExactly}
        >
          {shown === "attempts" ? (
            <Attempts attempts={attempts} />
          ) : shown === "question" ? (
            attempt.question && (
              <Approval run={run} job={job.name} attempt={attempt} question={attempt.question} />
            )
          ) : shown !== "result" ? (
            <LogView {...address} stream={shown} />
          ) : attempt.has_table ? (
            <JobResult {...address} />
          ) : (
            <JobOutput {...address} />
          )}
        </div>
      ) : (
        <Empty
          icon={CircleDashed}
          title={standing.state === "waiting" ? "It has not started" : "It did not run"}
        >
          <Reason text={standing.reason} />
        </Empty>
      )}
    </section>
  );
}

interface NoticesProps {
  attempt: Schemas["AttemptView"];
  count: number;
  /** That of the job or the item, if this is its last attempt. */
  standing?: Job | Item;
  isExplained?: boolean;
}

function AttemptNotices({ attempt, count, standing, isExplained }: NoticesProps) {
  return (
    <>
      {(!standing || (standing.reason && !isExplained)) && (
        <Notice tone={standing?.mark ? "warn" : toneOf((standing ?? attempt).state)}>
          <div className="failure" tabIndex={0}>
            {standing ? (
              <div>
                <Reason text={standing.reason} />
              </div>
            ) : (
              <div>
                Attempt {attempt.number} of {count} {attempt.state}
                {attempt.error ? ": " : "."}
                <Reason text={attempt.error} />{" "}
                <button
                  type="button"
                  className="text-button"
                  onClick={() => setParams({ attempt: null })}
                >
                  Show the last
                </button>
              </div>
            )}
          </div>
        </Notice>
      )}
      {attempt.late_report && (
        <Notice tone="warn">Its executor reported afterwards: {attempt.late_report}</Notice>
      )}
    </>
  );
}
