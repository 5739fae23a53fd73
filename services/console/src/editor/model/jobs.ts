/** Adds, connects and removes a workflow's jobs. */

import { upstreamOf } from "../../graph/dependencies";
import { mapTexts, type Schema } from "./shapes";
import {
  at,
  type Fields,
  fields,
  fieldsOf,
  freeName,
  listOf,
  nameOf,
  put,
  textOf,
  type Value,
} from "./value";

export type JobOutline = { name: string; type: string; after: string[] };

const jobsOf = (workflow: Fields) => listOf(workflow.get("jobs"));

const afterOf = (job?: Value) => listOf(at(job, "after")).map(textOf);
const indexOf = (workflow: Fields, name: string) =>
  outline(workflow).findIndex((job) => job.name === name);

/** A job whose name is missing or taken, as YAML allows, goes by its number. */
export function outline(workflow: Fields): JobOutline[] {
  const seen = new Set([""]);
  return jobsOf(workflow).map((job, index) => {
    const name = seen.has(nameOf(job)) ? `Job ${index + 1}` : nameOf(job);
    seen.add(name);
    return { name, type: textOf(at(job, "type")), after: afterOf(job) };
  });
}

export function newJob(workflow: Fields, type: string, after?: string): Fields {
  const name = freeName(type, jobsOf(workflow).map(nameOf));
  return fields({ name, type, ...(after ? { after: [after] } : {}) });
}

export function copyOf(workflow: Fields, job: Fields): Fields {
  return put(job, ["name"], freeName(nameOf(job), jobsOf(workflow).map(nameOf)));
}

export const withJob = (workflow: Fields, job: Fields) =>
  put(workflow, ["jobs"], [...jobsOf(workflow), job]);

function withAfter(workflow: Fields, name: string, change: (old: string[]) => string[]): Fields {
  const index = indexOf(workflow, name);
  if (index < 0) return workflow;
  const after = [...new Set(change(afterOf(jobsOf(workflow)[index])))];
  return put(workflow, ["jobs", index, "after"], after.length ? after : undefined);
}

export const wouldCycle = (jobs: readonly JobOutline[], first: string, then: string) =>
  first === then || upstreamOf(jobs, first).has(then);

export const withDependency = (workflow: Fields, first: string, then: string) =>
  withAfter(workflow, then, (old) => [...old, first]);

export const withoutDependency = (workflow: Fields, first: string, then: string) =>
  withAfter(workflow, then, (old) => old.filter((each) => each !== first));

/** The jobs that waited for it now wait for what it waited for, so their order stays. */
export function withoutJob(schema: Schema, workflow: Fields, name: string): Fields {
  const index = indexOf(workflow, name);
  const inherited = afterOf(jobsOf(workflow)[index]);
  const rest = jobsOf(workflow)
    .filter((_, each) => each !== index)
    .map((job) =>
      afterOf(job).includes(name)
        ? put(fieldsOf(job), ["after"], [...new Set([...afterOf(job), ...inherited])])
        : job,
    );
  return mapTexts(schema, "Workflow", put(workflow, ["jobs"], rest), (text, { shape }) =>
    shape?.names === "Job" && text === name ? undefined : text,
  );
}
