/** Fits a load's form, and its keys, to its kind of source, its kind of target and its mode. */

import { isStated, kindOf } from "./ends";
import type { Shape } from "./shapes";
import { at, type Fields, isFields, listOf, type Path, put, textOf } from "./value";

/** As in the server's model: appending would add every table's rows again at each run. */
function defaultMode(shape: Shape, job: Fields): string {
  if (kindOfEnd(shape, job, "source") !== "tables") return String(shape.properties?.mode?.default);
  return isStated(job.get("incremental")) ? "upsert" : "overwrite";
}

export const kindOfEnd = (shape: Shape, job: Fields, end: "source" | "target") =>
  kindOf(shape.properties?.[end] ?? {}, job.get(end))?.name;

const choicesOf = (shape: Shape, job: Fields) => [
  `source:${kindOfEnd(shape, job, "source")}`,
  `target:${kindOfEnd(shape, job, "target")}`,
  `mode:${textOf(job.get("mode")).toLowerCase() || defaultMode(shape, job)}`,
];

const excludedBy = (shape: Shape, choices: string[]) =>
  choices.flatMap((choice) => shape.exclusions?.[choice] ?? []);

/** After a change of a kind or the mode, what the new choice rules out is removed with it. */
export function withoutExcluded(shape: Shape, before: Fields, job: Fields): Fields {
  const [old, choices] = [choicesOf(shape, before), choicesOf(shape, job)];
  const made = choices.filter((each) => !old.includes(each));
  const excluded = excludedBy(shape, made);
  const paths = excluded.map((each) => (choices.includes(each) ? ["mode"] : each.split(".")));
  const stated = paths.filter((path) => at(job, ...path) !== undefined);
  if (!stated.length) return job;
  const rest = stated.reduce((kept, path) => put(kept, path, undefined), job);
  return withoutExcluded(shape, job, rest);
}

function withKey(shape: Shape, [key, ...rest]: Path, change: (old: Shape) => Shape | false): Shape {
  const properties = Object.entries(shape.properties ?? {}).flatMap(([name, old]) => {
    const next = name !== key ? old : rest.length ? withKey(old, rest, change) : change(old);
    return next ? [[name, next]] : [];
  });
  return { ...shape, properties: Object.fromEntries(properties) };
}

/** A check names the columns as they are in the target. */
function onTarget(check: Shape): Shape {
  const renamed = (part: Shape): Shape => ({
    ...part,
    names: part.names === "Column" ? "LoadedColumn" : part.names,
    items: part.items && renamed(part.items),
  });
  const keys = Object.keys(check.properties ?? {});
  return keys.reduce((all, key) => withKey(all, [key], renamed), check);
}

/** Without what is ruled out, unless the job has it. Any other job's shape stays as it is. */
export function loadShape(shape: Shape, job: Fields): Shape {
  if (!shape.exclusions) return shape;
  const excluded = excludedBy(shape, choicesOf(shape, job));
  const ofTarget = (list: Shape) => ({ ...list, items: { ...list.items, names: "LoadedColumn" } });
  const changes: [string, (old: Shape) => Shape | false][] = [
    [
      "mode",
      (mode) => ({
        ...mode,
        default: defaultMode(shape, job),
        enum: mode.enum?.filter((each) => !excluded.includes(`mode:${each}`)),
      }),
    ],
    ["keys", ofTarget],
    ["target.partition_by", ofTarget],
    ["checks", (checks) => ({ ...checks, main: true, items: onTarget(checks.items ?? {}) })],
    // To offer the files that exist would be to offer them for overwriting.
    ["target.file", (file) => ({ ...file, names: undefined })],
    ...excluded.map((key): [string, (old: Shape) => Shape | false] => [
      key,
      (old) => at(job, ...key.split(".")) !== undefined && old,
    ]),
  ];
  return changes.reduce((all, [key, change]) => withKey(all, key.split("."), change), shape);
}

/** The names that its `columns` have in the target. */
export const mappedColumns = (job: Fields) =>
  listOf(job.get("columns"))
    .map((each) => textOf(isFields(each) ? (each.get("to") ?? each.get("from")) : each))
    .filter(Boolean);
