/** Merges two edits of one definition, key by key and job by job. A text is never spliced. */

import { withNewerFiles } from "./applied";
import {
  type Fields,
  fieldsOf,
  isFields,
  isList,
  listOf,
  nameOf,
  type Path,
  put,
  textOf,
  toJson,
  type Value,
} from "./value";

export type Side = "mine" | "theirs";
type Sides<T> = Record<"base" | Side, T>;
/** In a path, an item with a name goes by it. */
type Merged = { value: Fields; conflicts: Path[] };
/** Renames a job, and all that refers to it. */
export type Rename = (workflow: Fields, old: string, name: string) => Fields;

type Maybe = Value | undefined;
type Keyed = ReadonlyMap<string, Value>;

/** Lists of words that mean the same in any order. In others, such as `args`, places count. */
const SETS = ["after", "tags"];

function memoized(write: (value: Value) => string) {
  const known = new WeakMap<object, string>();
  return (value: Maybe) => {
    if (value === undefined) return "";
    if (typeof value === "string" || value === null) return write(value);
    const text = known.get(value) ?? write(value);
    known.set(value, text);
    return text;
  };
}

const asWritten = memoized(toJson);
const sorted: (value: Maybe) => string = memoized((value) => {
  if (isList(value)) return `[${value.map(sorted)}]`;
  if (!isFields(value)) return toJson(value);
  return `{${[...value].map(([key, each]) => `${toJson(key)}:${sorted(each)}`).sort()}}`;
});

/** The order of keys does not count. */
export const deepEqual = (one: Maybe, other: Maybe) =>
  one === other || sorted(one) === sorted(other);

const each = <T, U>({ base, mine, theirs }: Sides<T>, change: (side: T) => U): Sides<U> => ({
  base: change(base),
  mine: change(mine),
  theirs: change(theirs),
});

/** Where both changed the same thing, `winner` has its way, and the place is among the conflicts. */
export function merge(sides: Sides<Fields>, winner: Side, rename?: Rename): Merged {
  const conflicts: Path[] = [];

  function conflict<T>(sides: Sides<T>, path: Path): T {
    conflicts.push(path);
    return sides[winner];
  }

  function values(sides: Sides<Maybe>, path: Path, isWhole = false): Maybe {
    const { base, mine, theirs } = sides;
    if (base === theirs || asWritten(base) === asWritten(theirs)) return mine;
    if (base === mine || asWritten(base) === asWritten(mine)) return theirs;
    const present = [base, mine, theirs].filter((side) => side !== undefined);
    const isOnBoth = mine !== undefined && theirs !== undefined;
    // `params` is gone when its last key is, and that is no objection to a new key.
    const isCollection = isOnBoth || path.length === 1;
    if (!isWhole && isCollection && present.every(isFields)) {
      const merged = keyed(each(sides, fieldsOf), (own, key) => values(own, [...path, key]));
      return merged.size || isOnBoth ? merged : undefined;
    }
    if (deepEqual(mine, theirs) || deepEqual(base, theirs)) return mine;
    if (deepEqual(base, mine)) return theirs;
    if (isWhole) return conflict(sides, path);
    const lists = each(sides, listOf);
    const isEmptied = [mine, theirs].some((side) => isList(side) && !side.length);
    let merged: Value[];
    if (SETS.includes(String(path.at(-1)))) merged = words(lists);
    // `alerts: []` turns the workspace's alerts off, so it says more than that items are gone.
    else if (!isEmptied && present.every((side) => isList(side) && side.every(isFields)))
      merged = items(lists, path);
    else return conflict(sides, path);
    return merged.length ? merged : undefined;
  }

  function words(lists: Sides<readonly Value[]>): Value[] {
    const sets = each(lists, (list) => new Map(list.map((word) => [textOf(word), word])));
    return [...keyed(sets, (own) => values(own, [])).values()];
  }

  function items(lists: Sides<readonly Value[]>, path: Path): Value[] {
    const sides = {
      base: identified(lists.base, lists.base, []),
      mine: identified(lists.base, lists.mine, lists.theirs),
      theirs: identified(lists.base, lists.theirs, lists.mine),
    };
    const merged = keyed(
      sides,
      (own) => {
        const name = nameOf(own.base ?? own.mine);
        // Two new jobs of one name are not one job, and an item without a name may be another by now.
        return values(own, name ? [...path, name] : path, !name || !own.base);
      },
      () => conflicts.push(path),
    );
    return [...merged.values()];
  }

  function keyed(
    sides: Sides<Keyed>,
    mergeOne: (own: Sides<Maybe>, key: string) => Maybe,
    onTwoOrders?: () => void,
  ): Map<string, Value> {
    const keys = each(sides, (side) => [...side.keys()]);
    const isShared = (key: string) => sides.mine.has(key) && sides.theirs.has(key);
    const orders = each(keys, (own) =>
      JSON.stringify(own.filter((key) => isShared(key) && sides.base.has(key))),
    );
    const hasTwoOrders = new Set(Object.values(orders)).size === 3;
    if (hasTwoOrders) onTwoOrders?.();
    const isMine = hasTwoOrders ? winner === "mine" : orders.mine !== orders.base;
    const merged = new Map<string, Value>();
    for (const key of isMine
      ? interleave(keys.mine, keys.theirs)
      : interleave(keys.theirs, keys.mine)) {
      const own = each(sides, (side) => side.get(key));
      const value = mergeOne(own, key);
      if (value !== undefined) merged.set(key, value);
    }
    return merged;
  }

  const value = fieldsOf(values(rename ? withRenames(sides, rename) : sides, []));
  return { value: withNewerFiles(value, sides.base, sides.theirs), conflicts };
}

/** The leading keys in their order, and each of the others after the one that it followed. */
function interleave(leading: string[], others: string[]): string[] {
  const followers = new Map<string | undefined, string[]>(leading.map((key) => [key, []]));
  const first: string[] = [];
  let run = first;
  for (const key of others) {
    const own = followers.get(key);
    if (own) run = own;
    else run.push(key);
  }
  return [...first, ...leading.flatMap((key) => [key, ...(followers.get(key) ?? [])])];
}

/** A side's items under keys that say which item of the base each was, if any. */
function identified(
  base: readonly Value[],
  side: readonly Value[],
  other: readonly Value[],
): Keyed {
  const keys = new Map<number, string>();
  const unclaimed = new Map(base.entries());
  function pair(markOf: (item: Value) => string | false) {
    const waiting = new Map<string | false, number[]>();
    for (const [place, item] of unclaimed) {
      const mark = markOf(item);
      waiting.set(mark, [...(waiting.get(mark) ?? []), place]);
    }
    for (const [index, item] of side.entries()) {
      const mark = !keys.has(index) && markOf(item);
      const place = mark ? waiting.get(mark)?.shift() : undefined;
      if (place === undefined) continue;
      keys.set(index, `was ${place}`);
      unclaimed.delete(place);
    }
  }
  const [oldNames, otherNames] = [new Set(base.map(nameOf)), new Set(other.map(nameOf))];
  const isAddedThere = (name: string) => otherNames.has(name) && !oldNames.has(name);
  pair((item) => (nameOf(item) ? `name ${nameOf(item)}` : sorted(item)));
  // Renamed: all else is as it was. Under a name that the other side has added, it meets that item.
  pair((item) => !isAddedThere(nameOf(item)) && sorted(put(fieldsOf(item), ["name"], undefined)));
  pair((item) => !nameOf(item) && "edited");

  const found = new Map<string, Value>();
  for (const [index, item] of side.entries()) {
    let key = keys.get(index) ?? `new ${nameOf(item) || sorted(item)}`;
    while (found.has(key)) key += " again";
    found.set(key, item);
  }
  return found;
}

/** A job that one side has renamed is renamed on all, so that what the other wrote of it follows. */
function withRenames(sides: Sides<Fields>, rename: Rename): Sides<Fields> {
  const jobs = each(sides, (side) => listOf(side.get("jobs")));
  const all = { ...sides };
  for (const [side, other] of [
    ["mine", "theirs"],
    ["theirs", "mine"],
  ] as const) {
    const before = identified(jobs.base, jobs.base, []);
    for (const [key, job] of identified(jobs.base, jobs[side], jobs[other])) {
      const [old, name] = [nameOf(before.get(key)), nameOf(job)];
      if (!old || !name || old === name || !jobs[other].some((each) => nameOf(each) === old))
        continue;
      all.base = rename(all.base, old, name);
      all[other] = rename(all[other], old, name);
    }
  }
  return all;
}
