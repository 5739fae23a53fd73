import { expect, test } from "vitest";
import { decodeText, languageOf, searchFiles } from "./snapshotFiles";

test("a search finds the paths that have all of its words, which are no patterns", () => {
  const files = ["shop/Orders.py", "sql/orders.sql", "a+b.txt"].map((path) => ({ path }));
  expect(searchFiles(files, "")).toEqual(files);
  expect(searchFiles(files, " .PY  orders")).toEqual([files[0]]);
  expect(searchFiles(files, "a+b")).toEqual([files[2]]);
});

test("a file's ending gives its language", () => {
  expect(["a.b/c.PY", "x.yml", "r.sql"].map(languageOf)).toEqual(["python", "yaml", "sql"]);
});

test("only UTF-8 without a NUL is text", () => {
  const decoded = (...bytes: number[]) => decodeText(new Uint8Array(bytes).buffer);
  expect(decoded(0xef, 0xbb, 0xbf, 0xc3, 0xa9)).toBe("é");
  expect(decoded()).toBe("");
  expect(decoded(0x61, 0)).toBeNull();
  expect(decoded(0xe9)).toBeNull();
});
