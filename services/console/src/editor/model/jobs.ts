/** Adds, connects and removes a workflow's jobs. */

import { mapTexts, type Schema } from "./shapes";
import {
  at,
  type Fields,
  fields,
  fieldsOf,
  freeName,
  listOf,
  put,
  textOf,
  type Value,
} from "./value";

export type Outline = { name: string; type: string; after: string[] };

const jobsOf = (workflow: Fields) => listOf(workflow.get("jobs"));
const nameOf = (job?: Value) => textOf(at(job, "name"));
const afterOf = (job?: Value) => listOf(at(job, "after")).map(textOf);
const indexOf = (workflow: Fields, name: string) =>
  outline(workflow).findIndex((job) => job.name === name);

/** A job whose name is missing or taken, as YAML allows, goes by its number. */
export function outline(workflow: Fields): Outline[] {
  const seen = new Set([""]);
  return jobsOf(workflow).map((job, index) => {
    const name = seen.has(nameOf(job)) ? `Job ${index + 1}` : nameOf(job);
    seen.add(name);
    return { name, type: textOf(at(job, "type")), after: afterOf(job) };
  });
}

export function upstreamOf(jobs: readonly Outline[], name: string): Set<string> {
  const after = new Map(jobs.map((job) => [job.name, job.after]));
  const found = new Set(after.get(name));
  for (const each of found) for (const next of after.get(each) ?? []) found.add(next);
  return found;
}

export function downstreamOf(jobs: readonly Outline[], name: string): Set<string> {
  const before = new Map(jobs.map((job) => [job.name, { ...job, after: [] as string[] }]));
  for (const job of jobs) for (const each of job.after) before.get(each)?.after.push(job.name);
  return upstreamOf([...before.values()], name);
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

export const wouldLoop = (jobs: readonly Outline[], first: string, then: string) =>
  first === then || upstreamOf(jobs, first).has(then);

export const connected = (workflow: Fields, first: string, then: string) =>
  withAfter(workflow, then, (old) => [...old, first]);

export const disconnected = (workflow: Fields, first: string, then: string) =>
  withAfter(workflow, then, (old) => old.filter((each) => each !== first));

/** The jobs that waited for it now wait for what it waited for, so their order stays. */
export function removed(schema: Schema, workflow: Fields, name: string): Fields {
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
