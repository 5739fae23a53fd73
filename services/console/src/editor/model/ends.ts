/**
 * A source, a target, a trigger or a check is of one of several kinds, which its keys choose. Until such a key
 * is filled in, it is there with no value, so the choice is part of the definition and can be undone.
 */

import type { Schemas } from "../../api/client";
import { jobShape, labelOf, type Mistake, type Schema, type Shape } from "./shapes";
import { at, type Fields, fieldsOf, listOf, type Path, put, type Value } from "./value";

export type EndKind = Schemas["EndChoice"];

export const isStated = (value?: Value) => value !== "" && listOf(value).length > 0;

const isMarked = (kind: EndKind, end: Fields) => kind.marks.some((key) => isStated(end.get(key)));

export function kindOf({ ends }: Shape, value?: Value): EndKind | undefined {
  const end = fieldsOf(value);
  const isBegun = ({ marks, keys }: EndKind) =>
    marks.some((key) => end.has(key)) &&
    [...end].every(([key, each]) => keys.includes(key) || !isStated(each));
  return ends?.find((kind) => isMarked(kind, end)) ?? ends?.find(isBegun) ?? ends?.at(-1);
}

/** It stays of that kind, though the key that says so has been emptied. */
export function keepingKind(kind: EndKind, end: Fields): Fields {
  const [first] = kind.marks;
  if (!first) return end;
  if (!isMarked(kind, end)) return put(end, [first], null);
  return end.get(first) === null ? put(end, [first], undefined) : end;
}

export function withKind(shape: Shape, value: Value | undefined, kind: EndKind): Fields {
  const keepsConnection = kindOf(shape, value)?.is_database === kind.is_database;
  const isKept = (key: string) =>
    kind.keys.includes(key) && (key !== "connection" || keepsConnection);
  return keepingKind(kind, new Map([...fieldsOf(value)].filter(([key]) => isKept(key))));
}

/** Its kind's keys, the decisive ones first, and any other that it has, to show what is wrong. */
export function shapeOfKind(shape: Shape, kind: EndKind, value?: Value): Shape {
  const all = shape.properties ?? {};
  const own = ["connection", "column", ...kind.marks].filter((key) => kind.keys.includes(key));
  const isFlag = (key: string) => Number(all[key]?.type === "boolean");
  const rest = kind.keys.toSorted((one, other) => isFlag(one) - isFlag(other));
  const keys = [...own, ...rest, ...fieldsOf(value).keys()];
  const properties = keys.flatMap((key) => {
    const part = Object.hasOwn(all, key) && all[key];
    return part ? [[key, own.includes(key) ? { ...part, main: true } : part]] : [];
  });
  return { ...shape, properties: Object.fromEntries(properties) };
}

/** The key that it still needs to be of its kind. The server would take it for another kind. */
export function missingMark(shape: Shape | null | undefined, value?: Value): string | undefined {
  const kind = kindOf(shape ?? {}, value);
  return kind && !isMarked(kind, fieldsOf(value)) ? kind.marks[0] : undefined;
}

/** Of a workflow or a Table. */
export function findMissingMarks(schema: Schema, definition: Fields): Mistake[] {
  const trigger = schema.kinds.Workflow?.properties?.events?.items;
  const check = schema.kinds.Table?.properties?.checks?.items;
  const each = (shape: Shape | null | undefined, ...list: Path) =>
    listOf(at(definition, ...list)).map((_, n) => ({ shape, path: [...list, n] }));
  const places = [
    ...each(trigger, "events"),
    ...each(check, "checks"),
    ...listOf(definition.get("jobs")).flatMap((job, n) => [
      ...each(check, "jobs", n, "checks"),
      ...["source", "target"].map((end) => ({
        shape: jobShape(schema, job).properties?.[end],
        path: ["jobs", n, end],
      })),
    ]),
  ];
  return places.flatMap(({ shape, path }) => {
    const key = missingMark(shape, at(definition, ...path));
    return key ? [{ path: [...path, key], message: `Fill in “${labelOf(key)}”` }] : [];
  });
}
