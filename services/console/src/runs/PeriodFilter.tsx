import { useState } from "react";
import { setParams, useParam } from "../ui/address";
import { zoneLabel } from "../ui/words";
import { fromInput, SPANS, toInput } from "./period";

const BETWEEN = "between";

/** Sets `since` and `until` in the address. Without `usual`, it offers "Any time". */
export function PeriodFilter({ usual = "", hint }: { usual?: string; hint: string }) {
  const [since, setSince] = useParam("since", usual);
  const [until, setUntil] = useParam("until");
  const [asked, setAsked] = useState(false);
  const between = asked || !!until || !!toInput(since);
  function choose(span: string) {
    setAsked(span === BETWEEN);
    setParams({ since: span === BETWEEN || span === usual ? null : span, until: null });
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
        {!usual && <option value="">Any time</option>}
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
