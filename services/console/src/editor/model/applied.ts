/** What only `headrace apply` sets: a `path` with its text, the project and the snapshot. */

import type { Mistake } from "./shapes";
import { type Fields, fieldsOf, listOf, nameOf, type Path, put, textOf } from "./value";

const CODE_KEYS = ["script", "sql", "prql", "text"];
export const PROJECT_KEYS = ["project", "snapshot"];

/** The key whose text was read from a file, if this job or Script has one. */
export const keyFromFile = (owner: Fields) =>
  textOf(owner.get("path")) ? CODE_KEYS.find((key) => owner.has(key)) : undefined;

const ownersIn = (root: Fields): [Path, Fields][] =>
  root.has("jobs")
    ? listOf(root.get("jobs")).map((job, index) => [["jobs", index], fieldsOf(job)])
    : [[[], root]];

export function codeFilesIn(root: Fields) {
  return ownersIn(root).flatMap(([at, owner]) => {
    const key = keyFromFile(owner);
    if (!key) return [];
    const [file, text] = [textOf(owner.get("path")), textOf(owner.get(key))];
    const language = textOf(owner.get("language") ?? (key === "script" ? owner.get("type") : key));
    return [{ file, text, language, name: nameOf(owner), place: [...at, key] }];
  });
}

/** Where an edit, as YAML allows, has changed what was applied. The server keeps a key left out. */
export function findAppliedChanges(value: Fields, stored: Fields): Mistake[] {
  const [before, now] = [codeFilesIn(stored), codeFilesIn(value)];
  const keys = PROJECT_KEYS.filter(
    (key) =>
      value.get(key) && stored.get(key) && textOf(value.get(key)) !== textOf(stored.get(key)),
  );
  const edited = now.filter(({ file, text }) => {
    const known = before.filter((each) => each.file === file);
    return known.length > 0 && !known.some((each) => each.text === text);
  });
  const lost = ownersIn(value).flatMap(([at, owner]) => {
    const old = before.find(({ name }) => name === nameOf(owner));
    if (!old || textOf(owner.get("path")) === old.file) return [];
    // It has taken the name of a job that was renamed.
    const count = (files: typeof now) => files.filter(({ file }) => file === old.file).length;
    return count(now) < count(before) ? [{ at, ...old }] : [];
  });
  return [
    ...keys.map((key) => ({
      path: [key],
      message: `only headrace apply sets "${key}"; it is ${textOf(stored.get(key))}`,
    })),
    ...edited.map(({ file, place }) => ({
      path: place,
      message: `this is the text of ${file}. Undo the change, make it in that file, and apply it`,
    })),
    ...lost.map(({ at, name, file }) => ({
      path: [...at, "path"],
      message: `the code of "${name}" is in a file, so it keeps "path: ${file}"`,
    })),
  ];
}

/** After a merge: a job that was copied meanwhile gets the newer text of its file too. */
export function withNewerFiles(merged: Fields, base: Fields, theirs: Fields): Fields {
  const textsOf = (root: Fields) =>
    new Map(codeFilesIn(root).map(({ file, text }) => [file, text]));
  const [old, newer] = [textsOf(base), textsOf(theirs)];
  return codeFilesIn(merged).reduce((value, { file, text, place }) => {
    const next = newer.get(file) ?? text;
    return text === old.get(file) && next !== text ? put(value, place, next) : value;
  }, merged);
}
