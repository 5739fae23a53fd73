import { expect, test } from "vitest";
import { changeInWords, jobsAfter, proposedVersion } from "./rerun";

test("a change names what was pinned and what is newest", () => {
  const words = (...[change]: Parameters<typeof changeInWords>) => changeInWords(change).join("|");
  expect(words({ kind: "Script", name: "s", pinned: 1, latest: 2 })).toBe(
    "Script s|version 1|version 2",
  );
  expect(words({ kind: "Workspace", name: "", pinned: null, latest: 1 })).toBe(
    "The workspace's settings|the defaults|version 1",
  );
  expect(words({ kind: "File", name: "a", pinned: 3, latest: null })).toBe(
    "File a|version 3|deleted",
  );
});

test("mended code is proposed, and a newer file only ever chosen", () => {
  const script = { kind: "Script", name: "s", pinned: 1, latest: 2 } as const;
  expect(proposedVersion([], false)).toBe("same");
  expect(proposedVersion([script], false)).toBe("latest");
  expect(proposedVersion([script], true)).toBe("same");
  expect(proposedVersion([script, { ...script, kind: "File" }], false)).toBeUndefined();
});

test("the jobs after one are found in any order of writing", () => {
  const after = { c: ["b"], other: [], b: ["a", "other"], a: [] };
  const jobs = Object.entries(after).map(([name, after]) => ({ name, after }));
  expect(jobsAfter(jobs, "a")).toEqual(["b", "c"]);
});
