/** States that were given by hand, which must never pass for what a job did. */

import { pluralize } from "../../format/text";
import { Notice } from "../../ui/Notice";
import { Tag } from "../../ui/Tag";
import type { Item, Job, Run } from "../useRun";

const NAMED = 3;

export function MarkTag({ of }: { of: Job | Item }) {
  return of.mark ? (
    <Tag tone="warn" title={of.reason ?? undefined}>
      marked
    </Tag>
  ) : null;
}

export const markedItems = (job: Job) => job.items?.filter((item) => item.mark).length ?? 0;

/** But for one whose mark fails the run, which the page names as the cause. */
const markedJobs = (run: Run) =>
  run.jobs.filter((job) => (job.mark ? job.name !== run.failed_jobs[0] : markedItems(job)));

/** Those that `Marks` names. */
export const namedMarks = (run: Run) => markedJobs(run).slice(0, NAMED);

export function Marks({ run, onSelect }: { run: Run; onSelect: (job: string) => void }) {
  const jobs = markedJobs(run);
  if (!jobs.length) return null;
  return (
    <Notice tone="warn">
      {jobs.slice(0, NAMED).map((job) => (
        <div key={job.name}>
          <button type="button" className="marked-job" onClick={() => onSelect(job.name)}>
            {job.name}
          </button>
          : {job.mark ? job.reason : `${pluralize(markedItems(job), "item")} marked by hand`}
        </div>
      ))}
      {jobs.length > NAMED && `and ${pluralize(jobs.length - NAMED, "more job")} with marks`}
    </Notice>
  );
}
