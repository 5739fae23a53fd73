/** Short labels for the items of a `for_each` job, which differ wherever the items do. */
import { displayText } from "../../format/text";

const PIECE = 48;
const CONTEXT = 12;

// Neither a list, nor a big integer that `parseExactJson` has kept as raw JSON.
const isObject = (value: unknown): value is object =>
  value != null && Object.getPrototypeOf(value) === Object.prototype;

function leavesOf(value: unknown, path = ""): [string, string][] {
  const entries = isObject(value) ? Object.entries(value) : [];
  if (path && !entries.length) return [[path, JSON.stringify(value)]];
  return entries.flatMap(([key, each]) => leavesOf(each, path ? `${path}.${key}` : key));
}

/** Objects are written without the keys that are the same in all of them. */
function textsOf(values: unknown[]): string[] {
  if (!values.every(isObject)) return values.map(displayText);
  const all = values.map((value) => leavesOf(value).map(([path, text]) => `${path}: ${text}`));
  const counts = new Map<string, number>();
  for (const leaf of all.flat()) counts.set(leaf, (counts.get(leaf) ?? 0) + 1);
  return all.map(
    (leaves, index) =>
      leaves.filter((leaf) => counts.get(leaf) !== all.length).join(", ") ||
      displayText(values[index]),
  );
}

function sharedLength([first = "", ...others]: string[], from: number): number {
  let at = from;
  while (at < first.length && others.every((text) => text[at] === first[at])) at++;
  return at;
}

/** Of each text a piece from where they part, and one more for as long as some are still alike. */
function shorten(texts: string[], from: number, lead: string, labels: Map<string, string>) {
  const fits = texts.length === 1 || texts.every((text) => text.length <= from + PIECE);
  const parting = fits ? from : sharedLength(texts, from);
  const start = parting - from > 2 * CONTEXT ? parting - CONTEXT : from;
  const end = start + PIECE;
  const groups = new Map<string, string[]>();
  for (const text of texts) {
    const label = lead + (start > from ? "…" : "") + text.slice(start, end);
    const group = groups.get(label) ?? [];
    group.push(text);
    groups.set(label, group);
  }
  for (const [label, [only = "", ...others]] of groups) {
    if (others.length) shorten([only, ...others], end, label, labels);
    else labels.set(only, only.length > end ? `${label}…` : label);
  }
}

export function itemLabels(values: unknown[]): string[] {
  const texts = textsOf(values);
  const labels = new Map<string, string>();
  shorten([...new Set(texts)], 0, "", labels);
  return texts.map((text) => labels.get(text) ?? text);
}
