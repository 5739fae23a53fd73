// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Headrace's own references
import { describe, expect, test } from "vitest";
import { connected, downstreamOf, outline, removed, wouldLoop } from "./jobs";
import { readJson, unreadIn, writeJson } from "./json";
import { pack, unpack } from "./packing";
import { read, SCHEMA, typing } from "./samples";
import { at, Bare, fields, put, toJson, type Value } from "./value";
import { begun, done, edited, redone, settle, typed, undone, yamlOf } from "./work";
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
        () => new Bare(pick(["1.10", "-0", "1e3", "false"])),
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
      expect(unpack(pack({ work: { value }, revision: 1 })).work.value).toEqual(value);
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
    const work = typed({ value: read("a: good") }, yaml);
    expect(settle(work).fault).toBeDefined();
    expect([yamlOf(work), settle(work).value.get("a")]).toEqual([yaml, "good"]);
  });

  test("comments outlive an edit in a form", () => {
    const work = edited(typing("# why\na: 1 # one\nb: 2\n"), (value) => put(value, ["b"], "two"));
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
  for (const value of ["#{x}", "12", "[a]", new Bare("12"), [new Bare("1.10"), "a"]]) {
    expect(readJson(writeJson(value))).toEqual(value);
  }
  expect(unreadIn(fields({ json: readJson('{"a": ') ?? null }))).toMatchObject([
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
    const changed = removed(SCHEMA, workflow, "b");
    expect(outline(changed).map(({ name, after }) => [name, after])).toEqual([
      ["a", []],
      ["c", ["a"]],
    ]);
    expect(at(changed, "jobs", 1, "attach")).toEqual([fields({ job: "a" })]);
    expect(at(removed(SCHEMA, changed, "a"), "jobs", 0, "after")).toBeUndefined();
  });

  test("a cycle is seen before it is made", () => {
    const jobs = outline(connected(workflow, "a", "c"));
    expect([
      wouldLoop(jobs, "c", "a"),
      wouldLoop(jobs, "a", "a"),
      wouldLoop(jobs, "a", "c"),
    ]).toEqual([true, true, false]);
    expect(downstreamOf(jobs, "a")).toEqual(new Set(["b", "c"]));
  });
});

test("typing in one place is undone as one step", () => {
  const [first, second, third] = [typing("a: 1"), typing("a: 12"), typing("a: 123")];
  const history = done(done(begun(first), second, { place: "a", time: 0 }), third, {
    place: "a",
    time: 500,
  });
  expect([undone(history).now, redone(undone(history)).now]).toEqual([first, third]);
  expect(undone(done(history, first, { place: "b", time: 600 })).now).toBe(third);
});
