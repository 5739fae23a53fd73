/** A field that takes any JSON value, as the text that is typed into it. */

import { isFields, isList, type Path, RawScalar, unquoted, type Value } from "./value";
import { readYaml } from "./yaml";

const STRUCTURED = /^\s*[[{"]/;

/** Text needs no quotes, so that an expression can stand alone. */
export function readJson(text: string): Value | undefined {
  if (!STRUCTURED.test(text)) return text ? unquoted(text) : undefined;
  const { value, fault } = readYaml(text);
  return fault ? new RawScalar(text) : value;
}

export function writeJson(value: Value | undefined): string {
  if (value === undefined || value === null) return "";
  const isPlain = typeof value === "string" && readJson(value) === value;
  return isPlain ? value : indented(value, "\n");
}

function indented(value: Value, line: string): string {
  const inner = `${line}  `;
  const block = (open: string, parts: string[], close: string) =>
    parts.length ? open + inner + parts.join(`,${inner}`) + line + close : open + close;
  if (isList(value))
    return block(
      "[",
      value.map((item) => indented(item, inner)),
      "]",
    );
  if (!isFields(value)) return value instanceof RawScalar ? value.text : JSON.stringify(value);
  const pairs = [...value].map(([key, each]) => `${JSON.stringify(key)}: ${indented(each, inner)}`);
  return block("{", pairs, "}");
}

/** The fields whose JSON cannot be read, each with the cause. */
export function findInvalidJson(value: Value, path: Path = []): { path: Path; message: string }[] {
  if (isList(value)) return value.flatMap((item, index) => findInvalidJson(item, [...path, index]));
  if (isFields(value))
    return [...value].flatMap(([key, each]) => findInvalidJson(each, [...path, key]));
  if (!(value instanceof RawScalar && STRUCTURED.test(value.text))) return [];
  return [{ path, message: `This is not JSON yet. ${readYaml(value.text).fault?.message}` }];
}
