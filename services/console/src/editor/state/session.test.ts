import { expect, test, vi } from "vitest";
import { Problem } from "../../api/problems";
import { describePaths } from "../model/changedPaths";
import { at, type Fields, fieldsOf, isList, put, toJson } from "../model/value";
import { pushStep, redo, resolveWork, undo, withEdit, withYaml, yamlOf } from "../model/work";
import { readYaml } from "../model/yaml";
import type { DefinitionStore, StoredDefinition } from "./definitionStore";
import { baseOf, EditSession, type Resolution } from "./session";

vi.mock("../api/token", () => ({})); // it reads the browser's storage

const parse = (text: string) => fieldsOf(readYaml(text).value);
const FIRST = parse("{name: w, jobs: [{name: a, script: a0}, {name: b, script: b0}]}");
const script = (text: string) => (value: Fields) =>
  put(value, ["jobs", text.startsWith("a") ? 0 : 1, "script"], text);
const scripts = (value: Fields) => [0, 1].map((n) => at(value, "jobs", n, "script")).join();

/** As the api does: it counts revisions, seals passwords, and spells `tags: x` as a list. */
class Server {
  versions = [FIRST];
  stored: StoredDefinition = {
    ...{ name: "w", value: FIRST, revision: 1, version: 1, hasDraft: false },
    ...{ started: true, source: "", updated: { name: "git", at: "1" } },
  };

  change(name: string, change: Partial<StoredDefinition>) {
    const revision = (this.stored.revision ?? 0) + 1;
    this.stored = { ...this.stored, ...change, revision, updated: { name, at: `${revision}` } };
  }

  apply(change: (value: Fields) => Fields) {
    const value = change(this.versions.at(-1) ?? FIRST);
    this.change("git", {
      version: this.versions.push(value),
      ...(!this.stored.draft && { value }),
    });
  }

  store = (name: string): DefinitionStore => ({
    read: async () => this.stored,
    readVersion: async (_, version) => this.versions[version - 1] ?? FIRST,
    authorsAfter: async () => [{ name: "git", at: "" }],
    write: async (_, json, { revision, rebase }) => {
      if (revision !== this.stored.revision) throw new Problem(412, "changed");
      let value = parse(json.replace("hunter2", `\${secret.sealed.1}`));
      const tags = value.get("tags");
      if (tags && !isList(tags)) value = put(value, ["tags"], [tags]);
      const { draft, version } = this.stored;
      const others = draft?.authors.filter((each) => each.name !== name) ?? [];
      const authors = [...others, { name, at: `${revision}` }];
      const basedOn = draft && !rebase ? draft.basedOn : version;
      this.change(name, { value, draft: { id: 1, basedOn, authors } });
      return this.stored;
    },
  });

  open(name: string, store = this.store(name)) {
    const session = new EditSession(store, baseOf(this.stored));
    const edit = (change: (value: Fields) => Fields) =>
      session.edit((old) => pushStep(old, withEdit(old.now, change)));
    return {
      session,
      edit,
      write: (text: string) => edit(script(text)),
      type: (yaml: string) => session.edit((old) => pushStep(old, withYaml(old.now, yaml))),
      save: () => session.save(async () => undefined),
      sees: () => scripts(resolveWork(session.state.history.now).value),
      async answer(choice: Resolution) {
        const conflict = await vi.waitUntil(() => session.state.conflict, { interval: 1 });
        conflict.answer(choice);
        return conflict.sides;
      },
    };
  }
}

function pair() {
  const server = new Server();
  return { server, ann: server.open("ann"), ben: server.open("ben") };
}

test("undo and redo keep what a colleague saved", async () => {
  const { server, ann, ben } = pair();
  ann.write("a1");
  await ann.save();
  ben.write("b1");
  await ben.save();
  await ann.session.observe(server.stored);
  expect(ann.sees()).toBe("a1,b1");
  expect(ann.session.state.mergedChanges).toMatchObject({
    authors: [{ name: "ben" }],
    places: [["jobs", "b"]],
  });
  ann.session.edit(undo);
  await ann.save();
  expect([scripts(server.stored.value), ann.session.state.history.past]).toEqual(["a0,b1", []]);
  ann.session.edit(redo);
  expect(ann.sees()).toBe("a1,b1");
});

test("undo leaves a place that a colleague has changed since", async () => {
  const { server, ann } = pair();
  ann.write("a1");
  await ann.save();
  const ben = server.open("ben");
  ben.write("a2");
  await ben.save();
  await ann.save();
  ann.session.edit(undo);
  expect(ann.sees()).toBe("a2,b0");
});

test.each([
  ["mine", "a1,b2"],
  ["theirs", "a2,b2"],
  [{ yaml: toJson(script("a3")(script("b2")(FIRST))) }, "a3,b2"],
  [undefined, "a2,b2"],
] as const)("a conflict names who and where, and %j leaves %s", async (choice, stored) => {
  const { server, ann, ben } = pair();
  ben.write("a2");
  ben.write("b2");
  await ben.save();
  ann.write("a1");
  const [saved, sides] = await Promise.all([ann.save(), ann.answer(choice)]);
  expect(sides?.authors).toMatchObject([{ name: "ben" }]);
  expect(describePaths(sides?.places ?? [])).toBe("the script of job a");
  expect([scripts(server.stored.value), Boolean(saved)]).toEqual([stored, Boolean(choice)]);
  ann.session.edit(undo);
  expect(ann.sees()).toBe(choice ? "a2,b2" : "a0,b0");
  ann.session.putMineBack();
  if (choice === "theirs") expect(ann.sees()).toBe("a1,b2");
});

test("one's own saves take turns, and what is typed meanwhile stays", async () => {
  const server = new Server();
  const store = server.store("ann");
  const typing = ["a2", "a3"];
  const ann = server.open("ann", {
    ...store,
    async write(...request) {
      const saved = await store.write(...request);
      void ann.session.observe(saved);
      ann.write(typing.shift() ?? "a4");
      return saved;
    },
  });
  ann.write("a1");
  await Promise.all([ann.save(), ann.save(), ann.save()]);
  expect([scripts(server.stored.value), ann.sees()]).toEqual(["a3,b0", "a4,b0"]);
  expect(ann.session.state.mergedChanges).toBeUndefined();
});

test("a save whose answer was lost is no conflict with the next", async () => {
  const server = new Server();
  const store = server.store("ann");
  const write = vi.fn(store.write).mockImplementationOnce(async (...request) => {
    await store.write(...request);
    throw new Problem(0, "no answer");
  });
  const ann = server.open("ann", { ...store, write });
  ann.write("a1");
  await expect(ann.save()).rejects.toThrow("no answer");
  ann.write("a2");
  await ann.save();
  expect(scripts(server.stored.value)).toBe("a2,b0");
});

test.each([true, false])("work left during a save goes on (it arrived: %s)", async (arrives) => {
  const server = new Server();
  const store = server.store("ann");
  const write = vi.fn(store.write).mockImplementation(async (...request) => {
    if (arrives) await store.write(...request);
    return new Promise(() => {});
  });
  const ann = server.open("ann", { ...store, write });
  const before = baseOf(server.stored);
  ann.write("a1");
  void ann.save();
  await vi.waitUntil(() => write.mock.calls.length, { interval: 1 });
  ann.write("a2");
  const next = new EditSession(store, before, ann.session.unsaved());
  await next.observe(server.stored);
  expect(next.state.base.stored).toBe(server.stored);
  await next.save(async () => undefined);
  expect([scripts(server.stored.value), next.unsaved()]).toEqual(["a2,b0", undefined]);
});

test("YAML that cannot be read is left as it is, and merges once it is mended", async () => {
  const { server, ann, ben } = pair();
  ann.type("jobs: [");
  ben.write("b1");
  await ben.save();
  await ann.session.observe(server.stored);
  expect([await ann.save(), yamlOf(ann.session.state.history.now)]).toEqual([undefined, "jobs: ["]);
  ann.type(`# why\n${yamlOf({ value: script("a1")(FIRST) })}`);
  await ann.save();
  expect(scripts(server.stored.value)).toBe("a1,b1");
  expect(yamlOf(ann.session.state.history.now)).toContain("# why");
  ann.session.edit(undo);
  expect(ann.sees()).toBe("a0,b1");
});

test("a saved password is gone from every step, and the server's spelling is no change", async () => {
  const { server, ann } = pair();
  ann.type(`# why\n${yamlOf({ value: put(FIRST, ["password"], "hunter2") })}`);
  ann.write("a1");
  await ann.save();
  const { past, now } = ann.session.state.history;
  expect([...past, now].map((work) => work.yaml + toJson(work.value)).join()).not.toContain("hunt");
  ann.edit((value) => put(value, ["tags"], "x"));
  await ann.save();
  const ben = server.open("ben");
  ben.edit((value) => put(put(value, ["tags"], undefined), ["password"], "other"));
  await ben.save();
  ann.write("a2");
  const saved = await ann.save();
  expect([saved?.value.get("password"), saved?.value.has("tags")]).toEqual(["other", false]);
});

test("before a submit, the draft takes in the versions made since it was begun", async () => {
  const { server, ann } = pair();
  ann.write("a1");
  await ann.save();
  server.apply(script("b1"));
  const saved = await ann.session.saveOnNewest(async () => undefined);
  expect([scripts(server.stored.value), saved?.draft?.basedOn]).toEqual(["a1,b1", 2]);
  ann.session.edit(undo);
  expect(ann.sees()).toBe("a0,b1");
});

test("a draft that a colleague has discarded is said to be lost", async () => {
  const { server, ann } = pair();
  ann.write("a1");
  await ann.save();
  server.change("ben", { value: FIRST, draft: undefined });
  await ann.session.observe(server.stored);
  expect(ann.session.state.mergedChanges).toMatchObject({
    authors: [{ name: "ben" }],
    isDraftLost: true,
  });
});
