/** What a rerun would repeat, and with which versions, in words. */
import type { Schemas } from "../api/client";
import type { Job } from "./live";

/** Such as `["Script cleanup", "version 1", "version 2"]`. */
export function changeInWords({ kind, name, pinned, latest }: Schemas["NewerVersion"]) {
  const unnumbered: Record<string, string> = { Workspace: "the defaults", File: "not there" };
  return [
    kind === "Workspace" ? "The workspace's settings" : `${kind} ${name}`,
    pinned ? `version ${pinned}` : (unnumbered[kind] ?? "a draft"),
    latest ? `version ${latest}` : "deleted",
  ] as const;
}

/** Changed code is most likely the mend, but a newer file may as well be another day's rows. */
export function proposedVersion(changes: Schemas["NewerVersion"][], isDraft: boolean) {
  if (!changes.length || isDraft) return "same"; // a draft may be ahead of the newest version
  return changes.some(({ kind }) => kind === "File") ? undefined : "latest";
}

/** The jobs that come after one, however far. */
export function jobsAfter(jobs: Pick<Job, "name" | "after">[], first: string): string[] {
  const next = new Map(jobs.map(({ name }) => [name, [] as string[]]));
  for (const { name, after } of jobs) for (const before of after) next.get(before)?.push(name);
  const found = new Set(next.get(first));
  for (const name of found) for (const later of next.get(name) ?? []) found.add(later);
  return [...found];
}
