// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Headrace's own references
import { describe, expect, test } from "vitest";
import { downstreamOf } from "../../graph/dependencies";
import { read, SCHEMA, typing } from "./fixtures";
import { outline, withDependency, withoutJob, wouldCycle } from "./jobs";
import { findInvalidJson, readJson, writeJson } from "./json";
import { at, deserialize, fields, put, RawScalar, serialize, toJson, type Value } from "./value";
import {
  pushStep,
  redo,
  resolveWork,
  startHistory,
  undo,
  withEdit,
  withYaml,
  yamlOf,
} from "./work";
import { readYaml, writeYaml } from "./yaml";

describe("YAML", () => {
  test.each([
    ["12345678901234567890", "12345678901234567890"],
    ["1.10", "1.10"],
    ["0x1F", "0x1F"],
    ["true", "true"],
    ["~", "null"],
    ["no", '"no"'],
    ["007", '"007"'],
    ["18:00", '"18:00"'],
    ["2027-01-04", '"2027-01-04"'],
    ["'12'", '"12"'],
    ["!!str 12", '"12"'],
    ['"#{now()}"', '"#{now()}"'],
    ["|\n  #{a} #{b}\n", '"#{a} #{b}\\n"'],
  ])("%s is sent as %s, also after a visit to the forms", (written, sent) => {
    const value = read(`key: ${written}`);
    expect(readYaml(`key: ${written}`).fault).toBeUndefined();
    expect(toJson(read(writeYaml(value)))).toBe(`{"key": ${sent}}`);
  });

  test("any tree comes back as it was", () => {
    let seed = 7;
    const pick = <T>(all: T[]) => {
      seed = (seed * 48271) % 2147483647;
      return all[seed % all.length] as T;
    };
    const pieces = [
      "",
      " ",
      "\n",
      "\t",
      "#{",
      "}",
      "${a}",
      ": ",
      "- ",
      "'",
      '"',
      "\\",
      "1",
      "null",
      "é😀",
      "*",
      "|",
      "a",
      "\r",
      "---",
    ];
    const word = () => pick(pieces) + pick(pieces) + pick(pieces) + pick(pieces);
    const tree = (depth: number): Value =>
      pick<() => Value>([
        word,
        word,
        () => new RawScalar(pick(["1.10", "-0", "1e3", "false"])),
        () => (depth ? [tree(depth - 1), tree(depth - 1)] : null),
        () =>
          depth
            ? new Map([
                [word(), tree(depth - 1)],
                ["__proto__", word()],
              ])
            : [],
      ])();
    for (let round = 0; round < 400; round++) {
      const value = fields({ key: tree(3) });
      const back = readYaml(writeYaml(value));
      expect([back.fault, back.value]).toEqual([undefined, value]);
      expect(deserialize<{ value: Value }>(serialize({ value })).value).toEqual(value);
    }
  });

  test("anchors and merges are followed", () => {
    expect(toJson(read("a: &x {n: 1, m: 2}\nb: {<<: *x, m: 3}").get("b") ?? null)).toBe(
      '{"n": 1, "m": 3}',
    );
  });

  test.each([
    "if: #{a > 1}",
    "a: b #[[c]]",
    "a: [",
    "a: 1\na: 2",
    "a: 1\n---\nb: 2",
    "a: &x [*x]",
    "a: *x",
    "words",
  ])("%j cannot be read, and stays as typed", (yaml) => {
    const work = withYaml({ value: read("a: good") }, yaml);
    expect(resolveWork(work).fault).toBeDefined();
    expect([yamlOf(work), resolveWork(work).value.get("a")]).toEqual([yaml, "good"]);
  });

  test("comments outlive an edit in a form", () => {
    const work = withEdit(typing("# why\na: 1 # one\nb: 2\n"), (value) => put(value, ["b"], "two"));
    expect(yamlOf(work)).toBe("# why\na: 1 # one\nb: two\n");
  });

  test("a problem is placed at its character, else at the nearest key", () => {
    const yaml = "jobs:\n  - name: a\n    script: |\n      😀 ${x}\n      echo ${x}\n";
    const { placeOf } = readYaml(yaml);
    expect(placeOf(["jobs", 0, "script"], 12).from).toBe(yaml.lastIndexOf("${x}"));
    expect(placeOf(["jobs", 0, "missing"]).from).toBe(yaml.indexOf("name"));
  });
});

test("a JSON field keeps text, numbers and what is not finished apart", () => {
  for (const value of ["#{x}", "12", "[a]", new RawScalar("12"), [new RawScalar("1.10"), "a"]]) {
    expect(readJson(writeJson(value))).toEqual(value);
  }
  expect(findInvalidJson(fields({ json: readJson('{"a": ') ?? null }))).toMatchObject([
    { path: ["json"] },
  ]);
});

describe("jobs", () => {
  const workflow = read(`
params: {p: "\${jobs.b.output}"}
jobs:
  - {name: a, type: t}
  - {name: b, type: t, after: a}
  - name: c
    type: t
    description: \${jobs.b.output}
    after: [b]
    attach: [{job: b}, {job: a}]
    script: "\${jobs.b.output} \${jobs.bb.output} $\${jobs.b.output} #{Job.getNodeRows('b')}"
`);

  test("removing one keeps the order of the rest", () => {
    const changed = withoutJob(SCHEMA, workflow, "b");
    expect(outline(changed).map(({ name, after }) => [name, after])).toEqual([
      ["a", []],
      ["c", ["a"]],
    ]);
    expect(at(changed, "jobs", 1, "attach")).toEqual([fields({ job: "a" })]);
    expect(at(withoutJob(SCHEMA, changed, "a"), "jobs", 0, "after")).toBeUndefined();
  });

  test("a cycle is seen before it is made", () => {
    const jobs = outline(withDependency(workflow, "a", "c"));
    expect([
      wouldCycle(jobs, "c", "a"),
      wouldCycle(jobs, "a", "a"),
      wouldCycle(jobs, "a", "c"),
    ]).toEqual([true, true, false]);
    expect(downstreamOf(jobs, "a")).toEqual(new Set(["b", "c"]));
  });
});

test("typing in one place is undone as one step", () => {
  const [first, second, third] = [typing("a: 1"), typing("a: 12"), typing("a: 123")];
  const history = pushStep(pushStep(startHistory(first), second, { place: "a", time: 0 }), third, {
    place: "a",
    time: 500,
  });
  expect([undo(history).now, redo(undo(history)).now]).toEqual([first, third]);
  expect(undo(pushStep(history, first, { place: "b", time: 600 })).now).toBe(third);
});
