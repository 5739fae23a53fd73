/** The paths at which two states of a definition differ, and their description. */

import { deepEqual } from "./merge";
import { labelOf } from "./shapes";
import { type Fields, isFields, listOf, nameOf, type Path, type Value } from "./value";

const NOUNS = new Map([
  ["jobs", "job"],
  ["params", "parameter"],
  ["schedules", "schedule"],
]);
const MOST_NAMED = 6;
const LIST = new Intl.ListFormat("en-GB");

const byName = (value?: Value): Fields =>
  isFields(value) ? value : new Map(listOf(value).map((item) => [nameOf(item), item]));

const differing = (one: Fields, other: Fields) =>
  [...new Set([...one.keys(), ...other.keys()])].filter(
    (key) => !deepEqual(one.get(key), other.get(key)),
  );

/** Each key that differs or, within it, each job, parameter or schedule. */
export function changedPaths(old: Fields, next: Fields): Path[] {
  return differing(old, next).flatMap((key) => {
    const names = NOUNS.has(key) ? differing(byName(old.get(key)), byName(next.get(key))) : [];
    return names.length && !names.includes("") ? names.map((name) => [key, name]) : [[key]];
  });
}

const describeKey = (key: unknown) =>
  `the ${labelOf(String(key)).replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase())}`;

function describePath([key, name, inner]: Path): string {
  const noun = NOUNS.get(String(key));
  if (name === undefined) return describeKey(key);
  if (!noun) return `${name} in ${describeKey(key)}`;
  return inner === undefined ? `${noun} ${name}` : `${describeKey(inner)} of ${noun} ${name}`;
}

/** `a, b and c`, or the first few and how many more. */
export function formatList(words: readonly string[]): string {
  const all = [...new Set(words)];
  const more = all.length - MOST_NAMED;
  return LIST.format(more > 1 ? [...all.slice(0, MOST_NAMED), `${more} more`] : all);
}

/** `the script of job a, job b and the description`. */
export const describePaths = (places: readonly Path[]) => formatList(places.map(describePath));
