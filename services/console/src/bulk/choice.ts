/** What is sent for a preview's items, and how their outcomes are told. */
import type { Schemas } from "../api/client";
import { counted } from "../ui/words";

export type Previewed = Pick<Schemas["PreviewedRun"], "id" | "seen" | "left_out" | "note">;
export type Outcome = Schemas["Outcome"];
export type Verb = "Start" | "Stop" | "Cancel" | "Rerun";

const DONE = { Start: "Started", Stop: "Stopped", Cancel: "Cancelled", Rerun: "Rerun" };

/** An empty choice never means everything. */
export const narrows = (filter: object) =>
  Object.values(filter).some((value) => (Array.isArray(value) ? value.length : value));

export const toSend = (items: Previewed[], unticked: ReadonlySet<string>) =>
  items
    .filter(({ id, left_out }) => !left_out && !unticked.has(id))
    .map(({ id, seen }) => ({ id, seen }));

export function toggled(ids: ReadonlySet<string>, id: string): ReadonlySet<string> {
  const next = new Set(ids);
  if (!next.delete(id)) next.add(id);
  return next;
}

export const outcomeInWords = (verb: Verb, outcome: Outcome["outcome"]) =>
  ({
    done: DONE[verb],
    unchanged: `${DONE[verb]} already`,
    recorded: "Waiting for a supervisor",
    refused: "Refused",
  })[outcome];

/** `Stopped: 2 workflows. Refused: 1 workflow.` */
export const tally = (verb: Verb, noun: string, outcomes: Outcome[]) =>
  (["done", "unchanged", "recorded", "refused"] as const)
    .map((kind) => [kind, outcomes.filter(({ outcome }) => outcome === kind).length] as const)
    .filter(([, count]) => count)
    .map(([kind, count]) => `${outcomeInWords(verb, kind)}: ${counted(count, noun)}.`)
    .join(" ");
