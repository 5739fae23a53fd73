/** A definition while it is edited: a tree that is never changed in place, and rounds no number. */

/** A number or a truth value as it was written, or JSON that cannot be read yet. */
export class RawScalar {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Value = string | RawScalar | null | readonly Value[] | Fields;
export type Fields = ReadonlyMap<string, Value>;
export type Path = readonly (string | number)[];

// What the server reads as a number or a truth value where it has no quotes. `007` is text.
const TYPED =
  /^(true|True|TRUE|false|False|FALSE|0x[\da-fA-F]+|0o[0-7]+|-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;

/** What the server puts in the place of a password that it has stored as a secret. */
export const SEALED = /\$\{secret\.sealed\.[^}]*\}/g;

export const NO_FIELDS: Fields = new Map();

export const unquoted = (text: string): Value => (TYPED.test(text) ? new RawScalar(text) : text);
export const isFields = (value: unknown): value is Fields => value instanceof Map;
export const isList = (value: unknown): value is readonly Value[] => Array.isArray(value);
export const fieldsOf = (value?: Value): Fields => (isFields(value) ? value : NO_FIELDS);
export const fields = (plain: Record<string, Value>): Fields => new Map(Object.entries(plain));
export const isTrue = (value?: Value) => /^(true|yes|on|y|t|1)$/i.test(textOf(value));
export const startsWith = (path: Path, start: Path) => start.every((step, n) => path[n] === step);

export function textOf(value?: Value): string {
  if (value instanceof RawScalar) return value.text;
  return typeof value === "string" ? value : "";
}

/** One item may be written in place of a list. */
export function listOf(value?: Value): readonly Value[] {
  if (value === undefined || value === null) return [];
  return isList(value) ? value : [value];
}

export function at(value: Value | undefined, ...path: Path): Value | undefined {
  let found = value;
  for (const step of path) {
    found = typeof step === "number" ? listOf(found)[step] : fieldsOf(found).get(step);
  }
  return found;
}

export const nameOf = (item?: Value) => textOf(at(item, "name"));

/** A copy with another value at the path. `undefined` removes the key or the item. */
export function put(root: Fields, path: Path, value: Value | undefined): Fields {
  return fieldsOf(changed(root, path, value));
}

function changed(old: Value | undefined, path: Path, value: Value | undefined): Value | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const inner = changed(at(old, step), rest, value);
  if (typeof step === "number") {
    const items = [...listOf(old)];
    items.splice(step, 1, ...(inner === undefined ? [] : [inner]));
    return items;
  }
  const copy = new Map(fieldsOf(old));
  if (inner === undefined) copy.delete(step);
  else copy.set(step, inner);
  return copy;
}

export function withKeyRenamed(map: Fields, old: string, key: string): Fields {
  return new Map([...map].map(([each, value]) => [each === old ? key : each, value]));
}

/** `stem`, or else the first of `stem-2`, `stem-3`, … that is not taken. */
export function freeName(stem: string, taken: Iterable<string>, joint = "-"): string {
  const names = new Set(taken);
  let name = stem;
  for (let count = 2; names.has(name); count++) name = `${stem}${joint}${count}`;
  return name;
}

/** What the server is sent: JSON, but for numbers that only YAML has, which it reads too. */
export function toJson(value: Value): string {
  if (value instanceof RawScalar) return value.text;
  if (isList(value)) return `[${value.map(toJson).join(", ")}]`;
  if (!isFields(value)) return JSON.stringify(value);
  return `{${[...value].map(([key, each]) => `${JSON.stringify(key)}: ${toJson(each)}`).join(", ")}}`;
}

/** For requests that hold a part of a definition, where the server takes text for any scalar. */
export function asTexts(value: Value): unknown {
  if (isList(value)) return value.map(asTexts);
  if (!isFields(value)) return value instanceof RawScalar ? value.text : value;
  return Object.fromEntries([...value].map(([key, each]) => [key, asTexts(each)]));
}

/** Data that holds values, as text for the browser's storage. */
export const serialize = (data: unknown) =>
  JSON.stringify(data, (_, value) => {
    if (value instanceof RawScalar) return { bare: value.text };
    return isFields(value) ? { fields: [...value] } : value;
  });

export const deserialize = <T>(text: string): T =>
  JSON.parse(text, (_, value) => {
    if (typeof value?.bare === "string") return new RawScalar(value.bare);
    return value?.fields ? new Map(value.fields) : value;
  });
