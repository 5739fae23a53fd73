import { expect, test } from "vitest";
import { describeChange, proposedVersion } from "./RerunDialog";

test("a change names what was pinned and what is newest", () => {
  const words = (...[change]: Parameters<typeof describeChange>) =>
    describeChange(change).join("|");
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
