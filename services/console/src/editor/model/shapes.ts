/** Finds the schema for each part of a definition, and makes new parts from it. */

import type { Schemas } from "../../api/client";
import { capitalize } from "../../format/text";
import { type Fields, fieldsOf, isFields, isList, type Path, textOf, type Value } from "./value";

export type Shape = Schemas["Shape"];
export type Schema = Schemas["PlainSchema"];
export type Mistake = Omit<Schemas["Mistake"], "path"> & { path?: Path | null };

const ACRONYMS = /\b(sql|prql|url|json|http|id|cpu)\b/gi;

/** `max_active_runs` reads "Max active runs". */
export function labelOf(key: string): string {
  const words = key.replaceAll("_", " ").replace(/(?<=[a-z])[A-Z]/g, (c) => ` ${c.toLowerCase()}`);
  return capitalize(words).replace(ACRONYMS, (w) => w.toUpperCase());
}

export function jobShape(schema: Schema, job?: Value): Shape {
  const type = textOf(fieldsOf(job).get("type"));
  const own = Object.hasOwn(schema.jobs, type) ? schema.jobs[type] : undefined;
  return own ?? schema.kinds.Workflow?.properties?.jobs?.items ?? {};
}

export function shapeOfKey(shape: Shape | undefined, key: string): Shape | undefined {
  const known = shape?.properties && Object.hasOwn(shape.properties, key);
  return (known ? shape.properties?.[key] : shape?.additionalProperties) ?? undefined;
}

/** With that key shown from the start, as a picker of the names of that kind. */
export function offering(shape: Shape, key: string, names: string): Shape {
  const own = { ...shapeOfKey(shape, key), names, main: true };
  return { ...shape, properties: { ...shape.properties, [key]: own } };
}

export function longForm(shape: Shape, value?: Value): Fields {
  const isShort = shape.short_form && value !== undefined && value !== null && !isFields(value);
  return isShort ? new Map([[shape.short_form ?? "", value]]) : fieldsOf(value);
}

export function applies(shape: Shape, siblings: Fields): boolean {
  return Object.entries(shape.only_with ?? {}).every(([key, values]) =>
    values.includes(textOf(siblings.get(key)).toLowerCase()),
  );
}

export type Place = { shape?: Shape; path: Path; siblings: Fields };
/** What to put in a text's place. `undefined` removes it, and with it a list item that needs it. */
type Change = (text: string, place: Place) => string | undefined;

/** A copy of a definition with each text changed. What does not change stays the same object. */
export function mapTexts(
  schema: Schema,
  kind: string,
  root: Fields,
  change: Change,
  changeKey?: (key: string, mapping: Place) => string,
): Fields {
  function walk(value: Value, place: Place): Value | undefined {
    const { path } = place;
    const shape = place.shape?.title === "Job" ? jobShape(schema, value) : place.shape;
    if (isList(value)) {
      const inner = shape?.items ?? shape;
      const items = value.map((item, n) =>
        walk(item, { ...place, shape: inner, path: [...path, n] }),
      );
      return items.every((item, n) => item === value[n])
        ? value
        : items.filter((item) => item !== undefined);
    }
    if (!isFields(value)) {
      if (value === null) return value;
      const text = change(textOf(value), { ...place, shape: shape?.items ?? shape });
      return text === textOf(value) ? value : text;
    }
    const copy = new Map(value);
    for (const [key, old] of value) {
      const inner = shape?.type ? shapeOfKey(shape, key) : shape;
      const next = walk(old, { shape: inner, path: [...path, key], siblings: value });
      if (next === undefined && shape?.required?.includes(key)) return undefined;
      if (next === undefined || (next !== old && isList(next) && !next.length)) copy.delete(key);
      else copy.set(key, next);
    }
    const pairs = [...copy].map(([key, each]) => [changeKey?.(key, place) ?? key, each] as const);
    const isSame =
      pairs.length === value.size && pairs.every(([key, each]) => value.get(key) === each);
    return isSame ? value : new Map(pairs);
  }
  return fieldsOf(walk(root, { shape: schema.kinds[kind], path: [], siblings: root }));
}

/** A new item or group, with the first choice for each key that needs one. */
export function defaultFields(shape: Shape): Fields {
  const chosen = (shape.required ?? []).flatMap((key): [string, Value][] => {
    const first = shapeOfKey(shape, key)?.enum?.[0];
    return first === undefined ? [] : [[key, String(first)]];
  });
  return new Map(chosen);
}
