/** A period in the address: `since` is a duration ago or a time, and `until` is a time. */
import { useState } from "react";
import { setParams, useParam } from "../browser/searchParams";
import { wallClock, zoneLabel } from "../format/time";

const SPANS: Record<string, string> = {
  "1h": "Last hour",
  "6h": "Last 6 hours",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};

/** What a `datetime-local` input shows of a time: the browser's wall clock. */
const toInput = (time: string) =>
  /^\d{4}-/.test(time) && Date.parse(time) ? wallClock(time).replace(" ", "T").slice(0, 16) : "";

/** In UTC, so that a link means the same period in a colleague's zone. */
const fromInput = (wall: string) => (Date.parse(wall) ? new Date(wall).toISOString() : "");

const BETWEEN = "between";

/** Sets `since` and `until` in the address. Without `fallback`, it offers "Any time". */
export function PeriodFilter({ fallback = "", hint }: { fallback?: string; hint: string }) {
  const [since, setSince] = useParam("since", fallback);
  const [until, setUntil] = useParam("until");
  const [asked, setAsked] = useState(false);
  const between = asked || !!until || !!toInput(since);
  function choose(span: string) {
    setAsked(span === BETWEEN);
    setParams({ since: span === BETWEEN || span === fallback ? null : span, until: null });
  }
  const input = (label: string, time: string, set: (time: string) => void) => (
    <label className="row muted">
      {label}
      <input
        type="datetime-local"
        defaultValue={toInput(time)}
        onChange={({ target }) => set(fromInput(target.value))}
      />
    </label>
  );
  return (
    <>
      <select
        aria-label="Period"
        title={hint}
        value={between ? BETWEEN : since}
        onChange={({ target }) => choose(target.value)}
      >
        {!fallback && <option value="">Any time</option>}
        {since && !between && !SPANS[since] && <option value={since}>Last {since}</option>}
        {Object.entries(SPANS).map(([span, words]) => (
          <option key={span} value={span}>
            {words}
          </option>
        ))}
        <option value={BETWEEN}>Between…</option>
      </select>
      {between && (
        <>
          {input("From", since, setSince)}
          {input("To", until, setUntil)}
          <span className="muted">{zoneLabel()}</span>
        </>
      )}
    </>
  );
}
