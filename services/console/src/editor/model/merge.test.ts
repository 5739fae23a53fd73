import { describe, expect, test } from "vitest";
import { changedPaths, describePaths } from "./changedPaths";
import { deepEqual, merge, type Rename, type Side } from "./merge";
import { at, type Fields, fields, fieldsOf, listOf, put, toJson, type Value } from "./value";
import { readYaml } from "./yaml";

const read = (text: string) => fieldsOf(readYaml(`{${text}}`).value);
const rename: Rename = (workflow, old, name) =>
  fieldsOf(readYaml(toJson(workflow).replaceAll(`"${old}"`, `"${name}"`)).value);

function merged(base: string, mine: string, theirs: string, winner: Side = "mine") {
  const sides = { base: read(base), mine: read(mine), theirs: read(theirs) };
  const { value, conflicts } = merge(sides, winner, rename);
  return [toJson(value), describePaths(conflicts)];
}

// biome-ignore format: a table
const APART = [
  ["keys", "url: a, user: a", "url: b, user: a", "url: a", "url: b"],
  ["keys of a job", "jobs: [{name: a, x: 1}]", "jobs: [{name: a, x: 2}]", "jobs: [{name: a, x: 1, y: 1}]", "jobs: [{name: a, x: 2, y: 1}]"],
  ["the same change", "url: a", "url: b, x: 1", "url: b", "url: b, x: 1"],
  ["first parameters", "", "params: {a: 1}", "params: {b: 2}", "params: {a: 1, b: 2}"],
  ["the last parameter and a new one", "params: {a: 1}", "", "params: {a: 1, b: 2}", "params: {b: 2}"],
  ["a rename and an edit", "jobs: [{name: a, x: 1}]", "jobs: [{name: z, x: 1}]", "jobs: [{name: a, x: 2}, {name: b, after: [a]}]", "jobs: [{name: z, x: 2}, {name: b, after: [z]}]"],
  ["a renamed schedule", "schedules: [{name: a, x: 1}]", "schedules: [{name: z, x: 1}]", "schedules: [{name: a, x: 2}]", "schedules: [{name: z, x: 2}]"],
  ["an order and an edit", "jobs: [{name: a}, {name: b}]", "jobs: [{name: b}, {name: a}]", "jobs: [{name: a, x: 1}, {name: b}]", "jobs: [{name: b}, {name: a, x: 1}]"],
  ["words of a set", "tags: [a, b]", "tags: [b, c]", "tags: [a, b, d]", "tags: [b, c, d]"],
  ["items with no name", "alerts: [{to: a}, {to: b}]", "alerts: [{to: b}]", "alerts: [{to: a}, {to: c}]", "alerts: [{to: c}]"],
  ["long numbers", "a: 1, b: 1", "a: 12345678901234567890, b: 1", "a: 1, b: 1.10", "a: 12345678901234567890, b: 1.10"],
];
// biome-ignore format: a table
const CLASHING = [
  ["the script of job a", "jobs: [{name: a, script: x}]", "jobs: [{name: a, script: y}]", "jobs: [{name: a, script: z}]"],
  ["job a", "jobs: [{name: a, x: 1}, {name: b}]", "jobs: [{name: b}]", "jobs: [{name: a, x: 2}, {name: b}]"],
  ["job a", "jobs: [{name: b}]", "jobs: [{name: b}, {name: a, x: 1}]", "jobs: [{name: b}, {name: a, y: 1}]"],
  ["job z", "jobs: [{name: a, x: 1}]", "jobs: [{name: z, x: 1}]", "jobs: [{name: z, y: 1}]"],
  ["the name of job a", "jobs: [{name: a, x: 1}]", "jobs: [{name: y, x: 1}]", "jobs: [{name: z, x: 1}]"],
  ["the jobs", "jobs: [{name: a}, {name: b}, {name: c}]", "jobs: [{name: b}, {name: a}, {name: c}]", "jobs: [{name: a}, {name: c}, {name: b}]"],
  ["the args", "args: [-n, 1]", "args: [-n, 2]", "args: [-n, 3]"],
  ["the columns", "columns: [{from: a}]", "columns: [{from: b}]", "columns: [{from: a, to: c}]"],
  ["the alerts", "alerts: [{to: a}]", "alerts: []", "alerts: [{to: a}, {to: b}]"],
  ["parameter p", "params: {p: a}", "params: {p: {value: a, masked: true}}", "params: {p: b}"],
  ["the password", "password: sealed-1", "password: typed", "password: sealed-2"],
  ["the URL", "url: a", "", "url: b"],
];

test.each(APART)("%s merge", (_, base = "", mine = "", theirs = "", both = "") => {
  expect(merged(base, mine, theirs)).toEqual([toJson(read(both)), ""]);
});

test.each(CLASHING)("%s is a conflict", (place, base = "", mine = "", theirs = "") => {
  expect(merged(base, mine, theirs, "mine")).toEqual([toJson(read(mine)), place]);
  expect(merged(base, mine, theirs, "theirs")).toEqual([toJson(read(theirs)), place]);
});

test("changes are named by job, and many are counted", () => {
  const old = read("description: a, jobs: [{name: a}, {name: b}]");
  const next = read("description: b, jobs: [{name: a, x: 1}, {name: b}], params: {day: 1}");
  expect(describePaths(changedPaths(old, next))).toBe("the description, job a and parameter day");
  expect(describePaths([..."abcdefghi"].map((name) => ["jobs", name]))).toMatch(/f and 3 more$/);
});

describe("with random edits", () => {
  let seed = 1;
  function below(count: number) {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  }
  let made = 0;
  const fresh = () => `v${made++}`;
  const newJob = (name: string) => fields({ name, id: fresh(), script: fresh() });
  const jobsOf = (workflow: Fields) => listOf(workflow.get("jobs"));
  const unordered = (workflow: Fields) =>
    put(workflow, ["jobs"], new Map(jobsOf(workflow).map((job) => [`${at(job, "id")}`, job])));

  type Edit = (workflow: Fields) => Fields;
  /** One edit of the thing with that number, which can be made in any state. */
  function editOf(base: Fields, number: number): Edit {
    const [id, text, job] = [at(base, "jobs", number, "id"), fresh(), newJob(fresh())];
    const inJob = (value: Value | undefined, ...path: string[]): Edit => {
      return (all) => {
        const index = jobsOf(all).findIndex((each) => at(each, "id") === id);
        return put(all, ["jobs", index, ...path], value);
      };
    };
    const edits: Edit[] = [
      inJob(text, "script"),
      inJob(text, "name"),
      inJob(text, "env", text),
      inJob(undefined),
      (all) => put(all, ["jobs"], [job, ...jobsOf(all)]),
      (all) => put(all, ["params", `p${number}`], text),
    ];
    return edits[below(edits.length)] as Edit;
  }
  const applied = (base: Fields, edits: Edit[]) => edits.reduce((all, edit) => edit(all), base);
  const workflow = () => fields({ jobs: [..."abcdef"].map(newJob) });
  const numbers = [0, 1, 2, 3, 4, 5];

  test("those of different things all arrive, whoever wins and however jobs are moved", () => {
    for (let round = 0; round < 500; round++) {
      const base = workflow();
      const edits: Edit[][] = [[], [], []];
      for (const number of numbers) edits[below(3)]?.push(editOf(base, number));
      const [own = [], others = []] = edits;
      let mine = applied(base, own);
      if (below(2)) mine = put(mine, ["jobs"], [...jobsOf(mine)].reverse());
      const both = unordered(applied(base, [...own, ...others]));
      for (const winner of ["mine", "theirs"] as const) {
        const { value, conflicts } = merge({ base, mine, theirs: applied(base, others) }, winner);
        expect([deepEqual(unordered(value), both), conflicts], `round ${round}`).toEqual([
          true,
          [],
        ]);
      }
    }
  });

  test("none is lost without a conflict, and none of the winner's at all", () => {
    const written = (value: Fields) => new Set(toJson(value).match(/v\d+/g));
    for (let round = 0; round < 500; round++) {
      const base = workflow();
      const edits = () => numbers.filter(() => !below(3)).map((number) => editOf(base, number));
      const [mine, theirs] = [applied(base, edits()), applied(base, edits())];
      const { value, conflicts } = merge({ base, mine, theirs }, "mine");
      const [old, kept] = [written(base), written(value)];
      const lostOf = (side: Fields) =>
        [...written(side)].filter((t) => !old.has(t) && !kept.has(t));
      expect([...lostOf(mine), ...(conflicts.length ? [] : lostOf(theirs))]).toEqual([]);
      const mirrored = merge({ base, mine: theirs, theirs: mine }, "theirs");
      expect(deepEqual(unordered(mirrored.value), unordered(value)), `round ${round}`).toBe(true);
      expect(mirrored.conflicts).toHaveLength(conflicts.length);
    }
  });
});
