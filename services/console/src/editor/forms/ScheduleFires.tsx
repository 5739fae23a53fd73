/** A schedule in plain words, with its next fires. */
import { CalendarClock } from "lucide-react";
import { body } from "../../api/client";
import { useDebouncedQuery } from "../../api/useDebouncedQuery";
import { useApi } from "../../api/workspace";
import { capitalize } from "../../format/text";
import { formatTime, zoneLabel } from "../../format/time";
import { asTexts, fields, type Value } from "../model/value";
import { useForm } from "./context";

export const newSchedule = () =>
  fields({ frequency: "daily", start: `${formatTime(Date.now()).slice(0, 10)}T06:00` });

/** `Mon 2027-01-04 02:30`, in the zone that the time is given in. */
export function localTime(time: string): string {
  const day = new Date(time.slice(0, 10)).toLocaleDateString("en", {
    weekday: "short",
    timeZone: "UTC",
  });
  return `${day} ${time.slice(0, 19).replace("T", " ").replace(/:00$/, "")}`;
}

export function ScheduleFires({ schedule }: { schedule: Value }) {
  const api = useApi();
  const request = {
    schedule: asTexts(schedule) as Record<string, unknown>,
    timezone: useForm().timezone,
  };
  const { data, error } = useDebouncedQuery("fires", request, (input, signal) =>
    body(api.POST("/preview/schedule", { body: input, signal })),
  );
  return (
    <div className="fires" aria-live="polite">
      <CalendarClock />
      {error && <p className="muted">Its next fires show once the schedule is complete.</p>}
      {data && (
        <div>
          <strong>{capitalize(data.words)}</strong>
          <ol aria-label="Next fires">
            {data.fires.map(({ plan_time, fires_at }) => (
              <li key={plan_time}>
                {localTime(fires_at)} <small className="muted">{zoneLabel(data.timezone)}</small>
                {fires_at !== plan_time && `, moved from ${localTime(plan_time)}`}
              </li>
            ))}
          </ol>
          {!data.fires.length && <p className="muted">It will not fire again.</p>}
        </div>
      )}
    </div>
  );
}
