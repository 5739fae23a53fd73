/** How many jobs use a connection and wait for it, and which ones use it. */
import { Link } from "wouter";
import { LIVE, useGet } from "../api/queries";
import { type Load, loadInWords } from "./connectionLoad";

export function ConnectionUse({ connection }: { connection: Load }) {
  const tone = connection.waiting_jobs ? "warn" : connection.active_jobs ? "busy" : "plain";
  return (
    <span className="tag" data-tone={tone}>
      {loadInWords(connection)}
    </span>
  );
}

function useLiveConnection(name: string) {
  return useGet("/connections/{name}", { path: { name } }, { refetchInterval: LIVE }).data;
}

export function LiveConnectionUse({ name }: { name: string }) {
  const connection = useLiveConnection(name);
  return connection && <ConnectionUse connection={connection} />;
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
              <Link className="link" href={`/runs/${run}?job=${encodeURIComponent(job)}`}>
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
