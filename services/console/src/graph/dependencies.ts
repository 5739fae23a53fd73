/** Which jobs come before or after a job, however far. The nearest come first. */

type Jobs = readonly { name: string; after: string[] }[];

export function upstreamOf(jobs: Jobs, name: string): Set<string> {
  const after = new Map(jobs.map((job) => [job.name, job.after]));
  const found = new Set(after.get(name));
  for (const each of found) for (const next of after.get(each) ?? []) found.add(next);
  return found;
}

export function downstreamOf(jobs: Jobs, name: string): Set<string> {
  const before = new Map(jobs.map((job) => [job.name, { name: job.name, after: [] as string[] }]));
  for (const job of jobs) for (const each of job.after) before.get(each)?.after.push(job.name);
  return upstreamOf([...before.values()], name);
}
