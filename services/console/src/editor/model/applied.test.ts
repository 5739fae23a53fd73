// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Headrace's own references
import { expect, test } from "vitest";
import { findAppliedChanges } from "./applied";
import { read, SCHEMA } from "./fixtures";
import { merge } from "./merge";
import { fileReferringTo, withJobRenamed, withParameterRenamed } from "./rename";
import { at } from "./value";

const A = "{name: a, type: bash, path: a.sh, script: one}";
const workflow = (jobs: string, keys = "project: shop, snapshot: s1") =>
  read(`{${keys}, jobs: [${jobs}]}`);
const places = (jobs: string, keys?: string) =>
  findAppliedChanges(workflow(jobs, keys), workflow(A)).map(({ path }) => path?.join("."));

test("a job with a path may be renamed, copied, deleted or given another type", () => {
  const renamed = A.replace("name: a", "name: b");
  for (const jobs of [renamed, `${A}, ${renamed}`, "", A.replace("bash", "python")]) {
    expect(places(jobs)).toEqual([]);
  }
  expect(places(`${renamed}, {name: a, script: two}`)).toEqual([]);
  expect(places(A, "description: d")).toEqual([]);
});

test("a path, its text, the project and the snapshot cannot be changed", () => {
  expect(places(A.replace("one", "two"))).toEqual(["jobs.0.script"]);
  expect(places("{name: b, path: a.sh, script: two}")).toEqual(["jobs.0.script"]);
  expect(places("{name: a, script: one}")).toEqual(["jobs.0.path"]);
  expect(places(A.replace("a.sh", "b.sh"))).toEqual(["jobs.0.path"]);
  expect(places(A, "project: other, snapshot: s2")).toEqual(["project", "snapshot"]);
  const script = (text: string) => read(`{name: s, path: s.sql, text: ${text}}`);
  expect(findAppliedChanges(script("two"), script("one"))).toMatchObject([{ path: ["text"] }]);
});

test("a rename leaves a file's text alone, and can tell which file refers to the name", () => {
  const script = "${day} ${jobs.a.output}";
  const root = workflow(
    `{name: a, type: t}, {type: t, path: b.sh, script: "${script}", env: {D: "${script}"}}`,
    "params: {day: 1}",
  );
  const job = withJobRenamed(SCHEMA, root, 0, "z");
  const both = withParameterRenamed(SCHEMA, "Workflow", job, ["day", "d"]);
  expect(at(both, "jobs", 1, "script")).toBe(script);
  expect(at(both, "jobs", 1, "env", "D")).toBe("${d} ${jobs.z.output}");
  expect(fileReferringTo(root, { of: "job", old: "a", name: "z" })).toBe("b.sh");
  expect(fileReferringTo(root, { of: "parameter", old: "day", name: "d" })).toBe("b.sh");
  expect(fileReferringTo(root, { of: "parameter", old: "a", name: "d" })).toBeUndefined();
});

test("a merge takes the newer snapshot, and a file's newer text for a copied job too", () => {
  const copied = `${A}, ${A.replace("name: a", "name: b")}`;
  const newer = (jobs: string) =>
    workflow(jobs.replaceAll("one", "two"), "project: shop, snapshot: s2");
  expect(merge({ base: workflow(A), mine: workflow(copied), theirs: newer(A) }, "mine")).toEqual({
    value: newer(copied),
    conflicts: [],
  });
});
