/** Renames a job or a parameter, with all that refers to it. */

import { codeFilesIn } from "./applied";
import { type Renaming, withReferencesRenamed } from "./references";
import { mapTexts, type Place, type Schema } from "./shapes";
import { at, type Fields, fieldsOf, listOf, nameOf, put, textOf, withKeyRenamed } from "./value";

/** What the definition itself does not say. */
export interface RenameContext {
  needsPrefix?: boolean;
  /** The parameters that each stored script declares. */
  scripts?: ReadonlyMap<string, readonly string[]>;
}

function languageAt(root: Fields, { shape, path, siblings }: Place): string | undefined {
  const isValue = path.length === 3 && path[0] === "params" && path[2] === "value";
  const isOfJob =
    path[0] === "jobs" && path[2] === "params" && at(root, ...path.slice(0, 2), "use");
  const parameter = isValue ? siblings : isOfJob && at(root, "params", String(path[3]));
  if (parameter && at(parameter, "type") === "number") return "arithmetic";
  if (shape?.format === "code") return textOf(siblings.get("language"));
  return shape?.language ?? (shape?.short_form ? "text" : undefined);
}

function inTemplates(
  schema: Schema,
  kind: string,
  root: Fields,
  renaming: Renaming,
  isHidden: (place: Place) => boolean = () => false,
): Fields {
  const fromFiles = new Set(codeFilesIn(root).map(({ place }) => String(place)));
  function change(text: string, place: Place) {
    if (fromFiles.has(String(place.path))) return text;
    const language = languageAt(root, place);
    return language && !isHidden(place) ? withReferencesRenamed(text, language, renaming) : text;
  }
  // In JSON the keys are templates too.
  return mapTexts(schema, kind, root, change, (key, place) =>
    place.shape?.language === "json" ? change(key, place) : key,
  );
}

/** A rename cannot follow into the text of a `path`. */
export const fileReferringTo = (root: Fields, renaming: Renaming) =>
  codeFilesIn(root).find(
    ({ text, language }) => withReferencesRenamed(text, language, renaming) !== text,
  )?.file;

export function withJobRenamed(schema: Schema, workflow: Fields, index: number, name: string) {
  const old = textOf(at(workflow, "jobs", index, "name"));
  const own = put(workflow, ["jobs", index, "name"], name);
  // Of two jobs with one name, as YAML allows, references mean the first.
  const first = listOf(workflow.get("jobs")).findIndex((job) => nameOf(job) === old);
  if (!old || first !== index) return own;
  const named = mapTexts(schema, "Workflow", own, (text, { shape }) =>
    shape?.names === "Job" && text === old ? name : text,
  );
  return inTemplates(schema, "Workflow", named, { of: "job", old, name });
}

export function withParameterRenamed(
  schema: Schema,
  kind: string,
  root: Fields,
  [old, name]: [string, string],
  { needsPrefix, scripts }: RenameContext = {},
): Fields {
  const jobs = listOf(root.get("jobs"));
  const setsIt = (index: unknown) =>
    Boolean(at(jobs[Number(index)], "use")) && at(jobs[Number(index)], "params", old) !== undefined;
  const renaming = {
    of: "parameter",
    old,
    name,
    needsPrefix,
    isShared: kind === "Workspace",
  } as const;
  // A job that gives its script a value of that name reads its own, except in those values.
  const isHidden = ({ path }: Place) =>
    path[0] === "jobs" && path[2] !== "params" && setsIt(path[1]);
  let next = inTemplates(schema, kind, root, renaming, isHidden);

  const inputs = listOf(root.get("events")).map((_, index) => ["events", index, "params"]);
  for (const path of [["params"], ...inputs]) {
    const given = fieldsOf(at(next, ...path));
    if (given.has(old)) next = put(next, path, withKeyRenamed(given, old, name));
  }
  // A stored script that took the value by its name would fall back on its own.
  for (const [index, job] of jobs.entries()) {
    const [script = ""] = textOf(at(job, "use")).split("@");
    if (!scripts?.get(script)?.includes(old) || setsIt(index)) continue;
    next = put(next, ["jobs", index, "params", old], `\${${needsPrefix ? "dlf." : ""}${name}}`);
  }
  return next;
}
