// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Headrace's own references
import { describe, expect, test } from "vitest";
import { read, SCHEMA, typing } from "../model/fixtures";
import { deserialize, serialize } from "../model/value";
import { resolveWork, type Work, withEdit, withYaml } from "../model/work";
import { findRedacted, REDACTED, redactSecrets } from "./redact";
import { chooseSlot, type Slot, type UnsavedWork } from "./unsavedStorage";

const back = (kind: string, work: Work) =>
  deserialize<UnsavedWork>(
    serialize({ work: redactSecrets(SCHEMA, kind, work).work, revision: null }),
  ).work;
const inForms = (work: Work) => withEdit(work, (value) => value);

describe("what the browser keeps", () => {
  test.each([
    ["Connection", "key: hunter2", "key"],
    ["Connection", "key: |\n  a\n  hunter2\nurl: x", "key"],
    ["Connection", "url: postgresql://etl:hunter2@db/dw", "url"],
    ["Connection", "url: jdbc:sqlserver://db;password={hunter2}", "url"],
    ["Connection", "url: https://h/?a=1&token=hunter2", "url"],
    ["Connection", "headers: {Authorization: Bearer hunter2}", "Authorization"],
    ["Connection", "headers: &h {X-Token: hunter2}\nmore: {<<: *h}", "X-Token"],
    ["Workflow", "params: {k: {value: hunter2, masked: true}}", "k"],
    ["Workflow", "params: {k: {masked: true}}\njobs: [{type: t, params: {k: hunter2}}]", "k"],
    ["Workflow", "jobs: [{type: t, env: {PGPASSWORD: hunter2}}]", "PGPASSWORD"],
    ["Workflow", "jobs: [{type: t, env: {DB: 'mysql://u:hunter2@db'}}]", "DB"],
  ])("holds no secret of %s %j, and names it", (kind, yaml, name) => {
    for (const work of [typing(yaml), inForms(typing(yaml))]) {
      const kept = back(kind, work);
      expect(serialize({ work: kept, revision: null })).not.toContain("hunter2");
      expect(findRedacted(SCHEMA, kind, resolveWork(kept).value)[0]?.message).toContain(
        `“${name}”`,
      );
      expect(redactSecrets(SCHEMA, kind, kept).dropped).toBe(false);
    }
  });

  test("holds no secret of YAML that cannot be read", () => {
    const { yaml } = back("Connection", typing('user: "open\npassword: hunter2\n\n# note\n'));
    expect(yaml).toBe(`user: "open\npassword: "${REDACTED}"\n\n# note\n`);
  });

  const ORDINARY = `# note
params:
  key: customer_id
  page_token: {value: first}
jobs:
  - type: t
    env: {KEY: id}
    url: https://h:8080/users/a@b.c?key=orders&pass=2
    json: {token: next}
    headers: {Authorization: "Bearer \${secret.a}"}
    script: |
      a=1; pass=1
      token: b
`;

  test("is every other value, as it was", () => {
    for (const work of [typing(ORDINARY), inForms(typing(ORDINARY))]) {
      expect(resolveWork(back("Workflow", work)).value).toEqual(read(ORDINARY));
    }
    const broken = withYaml({ value: read(ORDINARY) }, `${ORDINARY}oops: [`);
    expect(back("Workflow", broken).yaml).toBe(broken.yaml);
  });

  test("includes what is stored already, whatever it is called", () => {
    const value = read("jobs: [{type: t, env: {PASSWORD: known, DB: 'mysql://u:p@db'}}]");
    expect(redactSecrets(SCHEMA, "Workflow", { value }, [], value).work.value).toBe(value);
  });

  test("lacks a value that only the server knows to be masked, wherever its job has moved", () => {
    const value = read("jobs: [{type: t, params: {k: hunter2, other: x}}]");
    const { work } = redactSecrets(SCHEMA, "Workflow", { value }, [["jobs", 3, "params", "k"]]);
    expect(findRedacted(SCHEMA, "Workflow", work.value)).toMatchObject([
      { path: ["jobs", 0, "params", "k"] },
    ]);
  });
});

test("a tab gets its own work back, and never takes what another is at work on", () => {
  const slot = (id: string, isOpen: boolean) => ({ id, isOpen }) as Slot;
  const slots = [slot("busy", true), slot("left", false), slot("own", false)];
  expect([chooseSlot(slots, "own")?.id, chooseSlot(slots, null)?.id]).toEqual(["own", "left"]);
  expect(chooseSlot(slots.slice(0, 1), null)).toBeUndefined();
});
