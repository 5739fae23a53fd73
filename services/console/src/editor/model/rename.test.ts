// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Headrace's own references
import { expect, test } from "vitest";
import { read, SCHEMA } from "./fixtures";
import { withReferencesRenamed } from "./references";
import { withJobRenamed, withParameterRenamed } from "./rename";
import { at } from "./value";

// `%` is where the name changes, and `old` where it must not.
const both = (text: string) =>
  [text.replaceAll("%", "old"), text.replaceAll("%", "fresh")] as const;

test.each([
  ["text", "${%} ${dlf.%} $${old} ${older} ${old-1} old {old} $old ${jobs.old.output}"],
  ["text", "#{% + ${%} * 2} #[[ %[0] + 'old ${%} $${old}' ]] old"],
  ["text", "#{%.old + a. old + old(%) + %.trim()} #{'}' + %}"],
  ["text", `#{Job.getParam("%") + Job.getParam( '%' ) + Env.get('old') + Job.getNodeRows('old')}`],
  ["text", `#{StringUtil.replace(%, "\\\\"", 'old')} #{Job.getParam('\${%}')}`],
  ["bash", "echo '${%}' \"$old\" ${old:-x} $${old} #{old} #{StringUtil.trim(%)}"],
  ["python", 'f"row #{old}" + "${%}"'],
  ["sql", "select $$${%}$$, $a$${%}$a$, '$${old}', old from t_${%}"],
  ["arithmetic", "% * 24 + ${%} + #{%}"],
])("a parameter is followed in %s: %s", (language, text) => {
  const [before, after] = both(text);
  expect(
    withReferencesRenamed(before, language, { of: "parameter", old: "old", name: "fresh" }),
  ).toBe(after);
});

test("a name that cannot stand bare is asked for, and a workspace's format is kept to", () => {
  const renaming = { of: "parameter", old: "a", name: "b-c" } as const;
  expect(withReferencesRenamed("#{a + 1} ${a}", "text", renaming)).toBe(
    "#{Job.getParam('b-c') + 1} ${b-c}",
  );
  expect(withReferencesRenamed("${a} ${dlf.a}", "text", { ...renaming, needsPrefix: true })).toBe(
    "${a} ${dlf.b-c}",
  );
  expect(withReferencesRenamed("#{Env.get('a')}", "text", { ...renaming, isShared: true })).toBe(
    "#{Env.get('b-c')}",
  );
});

test("a job is followed in every field and spelling", () => {
  const [before, after] = both(`
params: {p: "\${jobs.%.output}", old: "\${old}"}
jobs:
  - {name: "%", type: t}
  - type: t
    description: \${jobs.old.output}
    after: ["%"]
    attach: [{job: "%"}]
    with: {rows: "\${jobs.%.table}"}
    json: {"\${jobs.%.output}": ["#{get_table_value('\${qing.%.result_data}', 1, 1)}"]}
    script: |
      \${qing.%.result_data} \${jobs.older.output} $\${jobs.old.output} Job.getNodeRows('old')
      #{Job.getNodeRows('%')} #[[Job.getNodeStatus("%") + Job.getNodeOutput('%') + old]]
`);
  expect(withJobRenamed(SCHEMA, read(before), 0, "fresh")).toEqual(read(after));
});

test("a parameter is followed into events and stored scripts, but not past a job's own", () => {
  const [before, after] = both(`
params: {"%": 1, hours: {type: number, value: "% * 24"}, words: "old * 24"}
events: [{params: {"%": "#{Event.data.old}"}}]
jobs:
  - {type: t, use: s, params: {old: "\${%}"}, env: {A: "\${old}"}}
  - {type: t, params: {old: "\${%}"}, env: {A: "\${%}"}}
`);
  const names: [string, string] = ["old", "fresh"];
  const scripts = new Map([["s", ["old"]]]);
  const renamed = (yaml: string, kind = "Workflow") =>
    withParameterRenamed(SCHEMA, kind, read(yaml), names, { scripts });
  expect(renamed(before)).toEqual(read(after));
  const inheriting = renamed("params: {old: 1}\njobs: [{type: t, use: s@2}]");
  expect(at(inheriting, "jobs", 0, "params", "old")).toBe("${fresh}");
  expect(
    renamed("{params: {old: 1}, language: bash, text: 'a ${old}'}", "Script").get("text"),
  ).toBe("a ${fresh}");
});
