/** Times and lengths of time, which keep up with the clock. */
import { useSyncExternalStore } from "react";
import {
  formatDuration,
  formatRelative,
  formatTime,
  type Planned,
  type Timed,
  timeTaken,
  wallClock,
  zoneLabel,
} from "../format/time";

const clock = new EventTarget();
let now = Date.now();
setInterval(() => {
  now = Date.now();
  clock.dispatchEvent(new Event("tick"));
}, 1000);

function subscribe(ticked: () => void) {
  clock.addEventListener("tick", ticked);
  return () => clock.removeEventListener("tick", ticked);
}

/** Renders again only when what is made of the time changes. */
export const useClock = <T,>(read: (now: number) => T) =>
  useSyncExternalStore(subscribe, () => read(now));

const None = () => <span className="muted">–</span>;

interface Props {
  at?: string | null;
  exact?: boolean;
  /** Unless given: the browser's. */
  zone?: string;
}

/** How long ago or, with `exact`, when and in which zone. Hovering gives your time, and UTC. */
export function Time({ at, exact, zone }: Props) {
  const ago = useClock((now) => at && !exact && formatRelative(Date.parse(at), now));
  if (!at) return <None />;
  return (
    <time dateTime={at} title={`${wallClock(at)} your time\n${formatTime(at, "UTC")}`}>
      {ago || (
        <>
          {wallClock(at, zone)} <small className="muted">{zoneLabel(zone)}</small>
        </>
      )}
    </time>
  );
}

export const PlanTime = ({ of }: { of: Planned }) => (
  <Time at={of.plan_time} zone={of.timezone} exact />
);

/** What a run has taken so far. */
export function RunDuration({ run }: { run: Timed }) {
  const text = useClock((now) => {
    const taken = timeTaken(run, now);
    return taken !== undefined && formatDuration(taken);
  });
  return text ? <span>{text}</span> : <None />;
}

/** Without `to`, it counts on. */
export function Duration({ from, to }: { from?: string | null; to?: string | null }) {
  const text = useClock(
    (now) => from && formatDuration((to ? Date.parse(to) : now) - Date.parse(from)),
  );
  return text ? <span>{text}</span> : <None />;
}
