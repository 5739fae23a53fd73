/** Where two states of a definition differ, and such places in words. */

import { nameOf, same } from "./merge";
import { labelOf } from "./shapes";
import { type Fields, isFields, listOf, type Path, type Value } from "./value";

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
    (key) => !same(one.get(key), other.get(key)),
  );

/** Each key that differs or, within it, each job, parameter or schedule. */
export function changedPlaces(old: Fields, next: Fields): Path[] {
  return differing(old, next).flatMap((key) => {
    const names = NOUNS.has(key) ? differing(byName(old.get(key)), byName(next.get(key))) : [];
    return names.length && !names.includes("") ? names.map((name) => [key, name]) : [[key]];
  });
}

const keyInWords = (key: unknown) =>
  `the ${labelOf(String(key)).replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase())}`;

function placeInWords([key, name, inner]: Path): string {
  const noun = NOUNS.get(String(key));
  if (name === undefined) return keyInWords(key);
  if (!noun) return `${name} in ${keyInWords(key)}`;
  return inner === undefined ? `${noun} ${name}` : `${keyInWords(inner)} of ${noun} ${name}`;
}

/** `a, b and c`, or the first few and how many more. */
export function listed(words: readonly string[]): string {
  const all = [...new Set(words)];
  const more = all.length - MOST_NAMED;
  return LIST.format(more > 1 ? [...all.slice(0, MOST_NAMED), `${more} more`] : all);
}

/** `the script of job a, job b and the description`. */
export const placesInWords = (places: readonly Path[]) => listed(places.map(placeInWords));
