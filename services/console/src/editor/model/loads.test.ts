import { expect, test } from "vitest";
import { connectionShape } from "./connections";
import { type EndKind, keepingKind, kindOf, missingMark, shapeOfKind, withKind } from "./ends";
import { read } from "./fixtures";
import { loadShape, mappedColumns, withoutExcluded } from "./loads";
import type { Shape } from "./shapes";

const words = (text: string) => text.split(" ").filter(Boolean);
const having = (keys: string) => Object.fromEntries(words(keys).map((key) => [key, {}]));
const keysOf = (shape?: Shape) => Object.keys(shape?.properties ?? {}).join(" ");
const kind = (name: string, marks: string, keys: string, is_database = false): EndKind => ({
  ...{ name, title: name, is_database, job_keys: [] },
  ...{ marks: words(marks), keys: words(keys) },
});
const HTTP = kind("http", "url rows", "rows url connection");
const TABLES = kind("tables", "tables", "connection where tables", true);
const DATABASE = kind("database", "", "connection where table", true);
const SOURCE: Shape = {
  properties: having("connection where table tables url rows"),
  ends: [HTTP, TABLES, DATABASE],
};
const SYNC: Shape = {
  properties: {
    source: SOURCE,
    mode: { default: "append", enum: ["append", "overwrite", "upsert", "replicate"] },
    ...having("incremental replication_slot"),
  },
  exclusions: {
    "source:http": ["mode:replicate"],
    "mode:replicate": ["source.where", "incremental"],
    "mode:append": ["replication_slot"],
  },
};

test.each([
  ["{}", "database", undefined],
  ["{connection: a, rows: x}", "http", undefined],
  ["{connection: a, url: }", "http", "url"],
  ["{connection: a, tables: []}", "tables", "tables"],
  ["{connection: a, table: t, url: }", "database", undefined],
])("%s is of the kind %s", (yaml, name, missing) => {
  expect(kindOf(SOURCE, read(yaml))?.name).toBe(name);
  expect(missingMark(SOURCE, read(yaml))).toBe(missing);
});

test("another kind keeps only the keys that mean the same there", () => {
  const source = read("{connection: a, table: t, where: x}");
  const tables = withKind(SOURCE, source, TABLES);
  expect(tables).toEqual(read("{connection: a, where: x, tables: }"));
  expect(withKind(SOURCE, tables, DATABASE)).toEqual(read("{connection: a, where: x}"));
  expect(withKind(SOURCE, source, HTTP)).toEqual(read("{url: }"));
});

test("the empty key that holds a kind is there only while it is needed", () => {
  expect(keepingKind(HTTP, read("{connection: a}"))).toEqual(read("{connection: a, url: }"));
  expect(keepingKind(HTTP, read("{url: , rows: x}"))).toEqual(read("{rows: x}"));
});

test("a kind's form has its own keys, and any stray one that was written", () => {
  expect(keysOf(shapeOfKind(SOURCE, HTTP))).toBe("connection url rows");
  expect(keysOf(shapeOfKind(SOURCE, HTTP, read("table: t")))).toBe("connection url rows table");
});

test("a new choice removes what it rules out, and what that leaves without a use", () => {
  const copy = read("{source: {table: t, where: x}, incremental: {column: n}}");
  expect(withoutExcluded(SYNC, copy, new Map(copy).set("mode", "replicate"))).toEqual(
    read("{source: {table: t}, mode: replicate}"),
  );
  const replica = read("{source: {table: t}, mode: replicate, replication_slot: {max_lag: 1m}}");
  expect(withoutExcluded(SYNC, replica, new Map(replica).set("source", read("url:")))).toEqual(
    read("source: {url: }"),
  );
});

test("any other edit removes nothing, and the form still shows what is wrong", () => {
  const job = read("{source: {table: t, where: x}, mode: replicate}");
  expect(withoutExcluded(SYNC, job, job)).toBe(job);
  expect(keysOf(loadShape(SYNC, job))).toBe("source mode replication_slot");
  expect(keysOf(loadShape(SYNC, job).properties?.source)).toContain("where");
});

test("the modes, and the default one, follow the source", () => {
  const mode = (yaml: string) => loadShape(SYNC, read(yaml)).properties?.mode;
  expect(mode("source: {url: x}")?.enum).toEqual(["append", "overwrite", "upsert"]);
  expect(mode("source: {table: t}")?.default).toBe("append");
  expect(mode("source: {tables: x}")?.default).toBe("overwrite");
  expect(mode("{source: {tables: x}, incremental: {column: n}}")?.default).toBe("upsert");
});

test("mapped columns go by their names in the target", () => {
  expect(mappedColumns(read("columns: [a, {from: b}, {from: c, to: d}, {}]"))).toEqual(
    words("a b d"),
  );
});

test("a connection's form shows the way to sign in that its URL has", () => {
  const shape = { properties: having("key host_key token_url client_id") };
  const main = (yaml: string) =>
    Object.entries(connectionShape(shape, read(yaml)).properties ?? {})
      .filter(([, each]) => each.main)
      .map(([key]) => key);
  expect(main("url: SFTP://h")).toEqual(["key", "host_key"]);
  expect(main("url: https://h")).toEqual(["token_url"]);
  expect(main("{url: https://h, token_url: t}")).toEqual(["token_url", "client_id"]);
  expect(main("url: postgresql://h")).toEqual([]);
  expect(keysOf(connectionShape(shape, read("{url: https://h, key: k}")))).toBe(
    "key token_url client_id",
  );
});
