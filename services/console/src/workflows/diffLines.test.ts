import { expect, test } from "vitest";
import { diffLines } from "./diffLines";

test("each file of a diff is named, and no line of code passes for a name", () => {
  const lines = [
    ["--- 1"],
    ["+++ 2"],
    ["@@ -1 +1 @@", "hunk"],
    ["-snapshot: a", "removed"],
    ["+snapshot: b", "added"],
    ["-logo.png changes (1 to 2 bytes)", "file"],
    ["--- 1/sql/a.sql"],
    ["+++ 2/sql/a.sql", "file", "sql/a.sql"],
    ["@@ -1,2 +1,2 @@", "hunk"],
    ["--- a/comment", "removed"],
    ["+++ b/other", "added"],
    [" ", "same"],
    ["--- /dev/null"],
    ["+++ 2/new.py", "file", "new.py is added"],
    ["@@ -0,0 +1,1 @@", "hunk"],
    ["+pass", "added"],
    ["\\ No newline at end of file", "hunk"],
    ["--- 1/old.py"],
    ["+++ /dev/null", "file", "old.py is removed"],
    ["@@ -1,1 +0,0 @@", "hunk"],
    ["-pass", "removed"],
  ];
  expect(diffLines(lines.map(([line]) => `${line}\n`).join(""))).toEqual(
    lines.flatMap(([line, kind, text = line]) => (kind ? [{ kind, text }] : [])),
  );
});
