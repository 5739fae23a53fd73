/** The items of a `sync` job with `tables` are tables, and go by their names. */
import { displayText } from "../../format/text";
import type { Item, Job } from "../useRun";

/** In the address, in place of an item's index: the attempts that listed the tables. */
export const LISTING = "listing";

/** Such a job lists its items in an attempt of its own, which one with `for_each` does not have. */
export const hasTables = ({ type, items, attempts }: Job) =>
  type === "sync" && Boolean(items) && attempts.some(({ item }) => item === null);

export const itemNoun = (job: Job) => (hasTables(job) ? "table" : "item");

export const itemName = (job: Job, { index, item }: Item) =>
  hasTables(job) ? `table ${displayText(item)}` : `item ${index}`;

/** One that failed has loaded none, and one that was marked by hand may have. */
export const rowsOf = ({ state, output }: Item) =>
  state === "succeeded" && typeof output === "number" ? output : undefined;

export const failedFirst = (items: Item[]) =>
  items.toSorted((a, b) => Number(b.state === "failed") - Number(a.state === "failed"));
