import type { Schemas } from "../api/client";

const either = new Intl.ListFormat("en", { type: "disjunction" });

/** Such as "ada, ben, or anyone with the role admin". */
export const deciders = ({ approvers, role }: Pick<Schemas["Question"], "approvers" | "role">) =>
  either.format([...approvers, ...(role ? [`anyone with the role ${role}`] : [])]);

/** The run's page, at that very question. */
export function pageOfApproval(at: Pick<Schemas["WaitingApproval"], "run" | "job" | "item">) {
  const query = new URLSearchParams({ job: at.job });
  if (at.item !== null) query.set("item", String(at.item));
  return `/runs/${at.run}?${query}`;
}
