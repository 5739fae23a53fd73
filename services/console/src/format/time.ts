/** Times and lengths of time as text. */

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** In at most two units: `340ms`, `4.2s`, `3m 5s`. */
export function formatDuration(milliseconds: number): string {
  const rounded = Math.max(Math.round(milliseconds), 0);
  if (rounded < 1000) return `${rounded}ms`;
  if (rounded < 9950) return `${(rounded / 1000).toFixed(1)}s`;
  const seconds = Math.round(rounded / 1000);
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  return UNITS.slice(first, first + 2)
    .map(([unit, size], index) => {
      const rest = index ? seconds % (UNITS[first]?.[1] ?? 1) : seconds;
      return rest >= size ? `${Math.floor(rest / size)}${unit}` : "";
    })
    .join(" ")
    .trim();
}

/** `5m ago`, `in 2h`. */
export function formatRelative(time: number, now: number): string {
  const seconds = Math.abs(time - now) / 1000;
  if (seconds < 5) return "now";
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS[3];
  const span = `${Math.floor(seconds / size)}${unit}`;
  return time < now ? `${span} ago` : `in ${span}`;
}

// Each is made once, since making one takes far longer than using it.
const FORMATS = new Map<string | undefined, [Intl.DateTimeFormat, string]>();

function formatIn(zone?: string): [Intl.DateTimeFormat, string] {
  let found = FORMATS.get(zone);
  if (!found) {
    const style = { dateStyle: "short", timeStyle: "medium" } as const;
    try {
      const format = new Intl.DateTimeFormat("sv-SE", { ...style, timeZone: zone });
      found = [format, zone ?? format.resolvedOptions().timeZone];
    } catch {
      found = formatIn("UTC"); // the server knows a zone that this browser does not
    }
    FORMATS.set(zone, found);
  }
  return found;
}

/** `2027-01-04 02:30`, with seconds where there are any. Without a zone, in the browser's. */
export const wallClock = (time: string | number, zone?: string) =>
  formatIn(zone)[0].format(new Date(time)).replace(/:00$/, "");

/** `Berlin`, `New York`, `UTC`. `Etc/GMT+5` stays whole, since it is five hours behind. */
export function zoneLabel(zone?: string): string {
  const name = formatIn(zone)[1];
  return /\d/.test(name) ? name : name.replace(/.*\//, "").replaceAll("_", " ");
}

/** `2027-01-04 02:30 Berlin`. A time that is written out always names its zone. */
export const formatTime = (time: string | number, zone?: string) =>
  `${wallClock(time, zone)} ${zoneLabel(zone)}`;

export interface Planned {
  plan_time: string;
  timezone: string;
}

/** A plan time is in the zone of its run's dates. */
export const formatPlanTime = ({ plan_time, timezone }: Planned) => formatTime(plan_time, timezone);

export interface Timed {
  state: string;
  started_at: string | null;
  ended_at: string | null;
  idle_seconds: number;
}

/** In milliseconds, without the time that it lay ended before a rerun. */
export function timeTaken(run: Timed, now: number): number | undefined {
  if (!run.started_at || run.state === "waiting") return;
  const end = run.ended_at ? Date.parse(run.ended_at) : now;
  return Math.max(end - Date.parse(run.started_at) - run.idle_seconds * 1000, 0);
}
