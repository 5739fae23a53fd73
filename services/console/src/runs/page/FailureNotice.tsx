/** The first thing on a failed run's page: the error, and the end of its log. */

import { pluralize } from "../../format/text";
import { visibleText } from "../../output/logText";
import { useLog } from "../../output/useLog";
import { Notice } from "../../ui/Notice";
import { failureOf } from "../job/defaultSelection";
import { itemLabels } from "../job/itemLabels";
import { hasTables, itemName, itemNoun } from "../job/tables";
import { Reason } from "../Reason";
import type { Job } from "../useRun";

const LINES = 5;
const NAMED = 5;

interface Props {
  run: string;
  job: Job;
  others: Job[];
  onSelect: (job: string, items?: "failed") => void;
}

export function FailureNotice({ run, job, others, onSelect }: Props) {
  const { attempt, item, subject } = failureOf(job);
  const items = job.items ?? [];
  const failed = items.filter(({ state }) => state === "failed").length;
  const label =
    item && !hasTables(job) ? ` (${itemLabels(items.map((each) => each.item))[item.index]})` : "";
  const error = subject.reason ?? attempt?.error ?? "";
  const named = ({ name }: Job) => (
    <button key={name} type="button" className="failure-job" onClick={() => onSelect(name)}>
      {name}
    </button>
  );
  return (
    <Notice tone="bad">
      <div className="failure" tabIndex={0}>
        <div>
          {named(job)} failed{item && ` for ${itemName(job, item)}${label}`}:{" "}
          <Reason text={error} />{" "}
          {item && failed > 1 && (
            <button
              type="button"
              className="text-button"
              onClick={() => onSelect(job.name, "failed")}
            >
              List the {pluralize(failed, `failed ${itemNoun(job)}`)}
            </button>
          )}
        </div>
        {attempt && (
          <LogEnd
            run={run}
            job={job.name}
            attempt={attempt.number}
            item={attempt.item}
            error={error}
          />
        )}
        {others.length > 0 && (
          <div className="row wrap">
            Also failed: {others.slice(0, NAMED).map(named)}
            {others.length > NAMED && ` and ${others.length - NAMED} more`}
          </div>
        )}
      </div>
    </Notice>
  );
}

function LogEnd({
  error,
  ...address
}: {
  run: string;
  job: string;
  attempt: number;
  item: number | null;
  error: string;
}) {
  const ran = useLog({ ...address, stream: "run" }, 4096).data;
  const submitted = useLog({ ...address, stream: "submit" }, 4096).data;
  const lines = (ran?.end === 0 ? submitted : ran)?.lines
    .map(visibleText)
    .filter(Boolean)
    .slice(-LINES);
  return lines?.some((line) => !error.includes(line)) ? <pre>{lines.join("\n")}</pre> : null;
}
