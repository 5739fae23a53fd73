/** What a rerun would repeat, and with which versions, in words. */
import type { Schemas } from "../../api/client";

/** Such as `["Script cleanup", "version 1", "version 2"]`. */
export function describeChange({ kind, name, pinned, latest }: Schemas["NewerVersion"]) {
  const unnumbered: Record<string, string> = { Workspace: "the defaults", File: "not there" };
  return [
    kind === "Workspace" ? "The workspace's settings" : `${kind} ${name}`,
    pinned ? `version ${pinned}` : (unnumbered[kind] ?? "a draft"),
    latest ? `version ${latest}` : "deleted",
  ] as const;
}

/** Changed code is most likely the fix, but a newer file may as well be another day's rows. */
export function proposedVersion(changes: Schemas["NewerVersion"][], isDraft: boolean) {
  if (!changes.length || isDraft) return "same"; // a draft may be ahead of the newest version
  return changes.some(({ kind }) => kind === "File") ? undefined : "latest";
}
