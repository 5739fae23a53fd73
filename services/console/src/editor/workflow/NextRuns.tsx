/** What the parameters will be in each of the next ten runs. */
import { body } from "../../api/client";
import { useDebouncedQuery } from "../../api/useDebouncedQuery";
import { useApi } from "../../api/workspace";
import { capitalize } from "../../format/text";
import { zoneLabel } from "../../format/time";
import { localTime } from "../forms/ScheduleFires";
import { outline } from "../model/jobs";
import { asTexts, type Fields, fields, toJson } from "../model/value";

/** Only what decides the values, so that a job that is not finished does not stand in the way. */
function previewInput(workflow: Fields) {
  const params = toJson(workflow.get("params") ?? null);
  const read = outline(workflow).filter(({ name }) => params.includes(name));
  const jobs = [...new Set(["_", ...read.map(({ name }) => name)])].map((name) =>
    fields({ name, type: "bash", script: "true" }),
  );
  const kept = [...workflow].filter(([key]) =>
    ["name", "timezone", "params", "schedules"].includes(key),
  );
  return asTexts(new Map([...kept, ["jobs", jobs]])) as Record<string, unknown>;
}

export function NextRuns({ workflow }: { workflow: Fields }) {
  const api = useApi();
  const { data, error } = useDebouncedQuery("coming", previewInput(workflow), (input, signal) =>
    body(api.POST("/preview", { body: { workflow: input }, signal })),
  );
  const runs = data?.items ?? [];
  const names = Object.keys(runs[0]?.params ?? {});
  const errors = new Set(error ? [error.message] : runs.flatMap((run) => run.errors));
  return (
    <section className="card coming" aria-label="Next runs">
      <header>
        <h2>{workflow.has("schedules") ? "The next ten runs" : "If it ran now"}</h2>
      </header>
      {runs.length > 0 && (
        <div tabIndex={0}>
          <table>
            <thead>
              <tr>
                <th>Plan time</th>
                {names.map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {runs.map(({ plan_time, timezone, schedule, params }) => (
                <tr key={plan_time + schedule}>
                  <td>
                    {localTime(plan_time)} <small className="muted">{zoneLabel(timezone)}</small>
                  </td>
                  {names.map((name) => (
                    <td key={name} className="mono">
                      {params[name]}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {data && !runs.length && <p>Its schedules will not fire again.</p>}
      {[...errors].map((message) => (
        <p key={message}>{capitalize(message.replace(/^workflow:\d+: /gm, ""))}</p>
      ))}
    </section>
  );
}
