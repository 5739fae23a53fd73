/** Which of a preview's items are sent, and the description of their outcomes. */
import type { Schemas } from "../api/client";
import { pluralize } from "../format/text";

export type PreviewItem = Pick<Schemas["PreviewedRun"], "id" | "seen" | "left_out" | "note">;
export type Outcome = Schemas["Outcome"];
export type Verb = "Start" | "Stop" | "Cancel" | "Rerun";

const DONE = { Start: "Started", Stop: "Stopped", Cancel: "Cancelled", Rerun: "Rerun" };

/** An empty filter never means everything. */
export const hasFilter = (filter: object) =>
  Object.values(filter).some((value) => (Array.isArray(value) ? value.length : value));

export const itemsToSend = (items: PreviewItem[], deselected: ReadonlySet<string>) =>
  items
    .filter(({ id, left_out }) => !left_out && !deselected.has(id))
    .map(({ id, seen }) => ({ id, seen }));

export function toggled(ids: ReadonlySet<string>, id: string): ReadonlySet<string> {
  const next = new Set(ids);
  if (!next.delete(id)) next.add(id);
  return next;
}

export const describeOutcome = (verb: Verb, outcome: Outcome["outcome"]) =>
  ({
    done: DONE[verb],
    unchanged: `${DONE[verb]} already`,
    recorded: "Waiting for a supervisor",
    refused: "Refused",
  })[outcome];

/** `Stopped: 2 workflows. Refused: 1 workflow.` */
export const summarizeOutcomes = (verb: Verb, noun: string, outcomes: Outcome[]) =>
  (["done", "unchanged", "recorded", "refused"] as const)
    .map((kind) => [kind, outcomes.filter(({ outcome }) => outcome === kind).length] as const)
    .filter(([, count]) => count)
    .map(([kind, count]) => `${describeOutcome(verb, kind)}: ${pluralize(count, noun)}.`)
    .join(" ");
