/** What is wrong with a replication slot, in words. */
import type { Schemas } from "../api/client";
import { capitalize, formatBytes } from "../format/text";
import { formatDuration } from "../format/time";

export type Slot = Schemas["SlotView"];

export const formatLag = (seconds: number) => (seconds ? formatDuration(seconds * 1000) : "0s");

export const retainsMuch = ({ retained_bytes, max_retained_bytes }: Slot) =>
  Boolean(max_retained_bytes && (retained_bytes ?? 0) >= max_retained_bytes / 2);

export const lagsMuch = ({ lag_seconds, max_lag_seconds }: Slot) =>
  Boolean(max_lag_seconds && (lag_seconds ?? 0) > max_lag_seconds);

/** Nothing, if no one needs to look at it. */
export function troubleOf(slot: Slot): string | undefined {
  const { status, error, reason } = slot;
  if (error) return `It cannot be ${status === "dropping" ? "dropped" : "read"}: ${error}`;
  if (["lost", "dropped", "restored"].includes(status)) return capitalize(reason ?? status);
  if (retainsMuch(slot)) {
    const [held, most] = [slot.retained_bytes ?? 0, slot.max_retained_bytes ?? 0].map(formatBytes);
    return `It holds back ${held} of its source's log, and is dropped beyond ${most}`;
  }
  return lagsMuch(slot) ? `Its target is ${formatLag(slot.lag_seconds ?? 0)} behind` : undefined;
}
