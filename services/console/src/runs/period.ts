/** A period in an address: `since` is a duration ago or a time, and `until` a time. */
import { wallClock } from "../ui/words";

export const SPANS: Record<string, string> = {
  "1h": "Last hour",
  "6h": "Last 6 hours",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};

/** What a `datetime-local` input shows of a time: the browser's wall clock. */
export const toInput = (time: string) =>
  /^\d{4}-/.test(time) && Date.parse(time) ? wallClock(time).replace(" ", "T").slice(0, 16) : "";

/** In UTC, so that a link means the same period in a colleague's zone. */
export const fromInput = (wall: string) => (Date.parse(wall) ? new Date(wall).toISOString() : "");
