/** How many jobs use a connection and wait for it, and which ones use it. */
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { jobHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { Tag } from "../ui/Tag";

type Usage = Pick<Schemas["StoredConnection"], "active_jobs" | "waiting_jobs" | "max_active_jobs">;

export function describeUsage({ active_jobs = 0, waiting_jobs = 0, max_active_jobs }: Usage) {
  const active = max_active_jobs
    ? `${active_jobs} of ${max_active_jobs} in use`
    : `${active_jobs} in use, no limit`;
  return waiting_jobs ? `${active}, ${waiting_jobs.toLocaleString("en")} waiting` : active;
}

export function ConnectionUsage({ connection }: { connection: Usage }) {
  const tone = connection.waiting_jobs ? "warn" : connection.active_jobs ? "busy" : "plain";
  return <Tag tone={tone}>{describeUsage(connection)}</Tag>;
}

function useLiveConnection(name: string) {
  return useGet("/connections/{name}", { path: { name } }, { refetchInterval: POLL_INTERVAL }).data;
}

export function LiveConnectionUsage({ name }: { name: string }) {
  const connection = useLiveConnection(name);
  return connection && <ConnectionUsage connection={connection} />;
}

export function ConnectionUsers({ name }: { name: string }) {
  const { used_by: users = [], active_jobs: active = 0 } = useLiveConnection(name) ?? {};
  if (!users.length) return null;
  return (
    <section className="stack" aria-label="In use by">
      <h2>In use by</h2>
      <ul>
        {users.map(({ workflow, run, job, item, started }, place) => (
          <li key={run ? `${run}/${job}/${item}` : place}>
            {run ? (
              <Link className="link" href={jobHref({ run, job })}>
                {workflow} / {job}
                {item !== null && `, item ${item}`}
              </Link>
            ) : (
              "A test or a sample"
            )}
            {!started && <span className="muted"> waits for an executor's slot</span>}
          </li>
        ))}
        {active > users.length && <li className="muted">and {active - users.length} more</li>}
      </ul>
    </section>
  );
}
