/** Undoes a project's last apply as a whole, after showing what that changes. */
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { body, type Schemas } from "../api/client";
import { useApi } from "../api/workspace";
import { setParams } from "../browser/searchParams";
import { Checkbox } from "../ui/Checkbox";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Pending } from "../ui/EmptyState";
import { ErrorBox } from "../ui/Notice";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";

function fateOf({ kind, change, back_to, commit }: Schemas["Reverted"]): string {
  const version = `version ${back_to}${commit ? ` (${commit.slice(0, 10)})` : ""}`;
  return {
    updated: `goes back to ${version}`,
    restored: `comes back as ${version}${kind === "Workflow" ? ", stopped" : ""}`,
    deleted: "is deleted, since that apply created it",
    unchanged: "is already as it was before",
  }[change];
}

interface Props {
  project: string;
  /** The one on whose page this is. */
  workflow: string;
  onClose: () => void;
}

export function ProjectRollbackDialog({ project, workflow, onClose }: Props) {
  const api = useApi();
  const [, navigate] = useLocation();
  const [force, setForce] = useState(false);
  const send = (terms: Schemas["ProjectRollback"]) =>
    body(api.POST("/projects/{project}/rollback", { params: { path: { project } }, body: terms }));
  // It is read once, so that what is confirmed is what was shown.
  const { data: plan, error } = useQuery({
    queryKey: ["project rollback", project],
    queryFn: () => send({ dry_run: true }),
    staleTime: "static",
    gcTime: 0,
  });
  const needsForce = plan?.items.some(({ edited }) => edited);
  async function rollBack() {
    const { items } = await send({ apply: plan?.apply, force });
    const own = items.find(({ kind, name }) => kind === "Workflow" && name === workflow);
    if (own?.change === "deleted") navigate("/workflows");
    else setParams({ version: null, against: null });
  }
  return (
    <ConfirmDialog
      title={`Roll back project ${project}?`}
      verb="Roll back"
      danger
      done={`Rolled ${project} back`}
      disabled={!plan || (needsForce && !force)}
      action={rollBack}
      onClose={onClose}
    >
      <ErrorBox error={error} />
      {!plan && !error && <Pending />}
      {plan && (
        <>
          <p>
            This undoes the apply by {plan.applied_by} at <Time at={plan.applied_at} exact />.
            Revert your files too, before the next apply.
          </p>
          <ul className="rollback-plan" aria-label="What changes" tabIndex={0}>
            {plan.items.map((each) => (
              <li key={`${each.kind} ${each.name}`}>
                {each.kind} <strong>{each.name}</strong> {fateOf(each)}{" "}
                {each.edited && <Tag tone="warn">edited since</Tag>}
              </li>
            ))}
            {plan.staying.map(({ kind, name, reason }) => (
              <li key={`${kind} ${name}`} className="muted">
                {kind} <strong>{name}</strong> stays as it is: {reason}
              </li>
            ))}
          </ul>
          {needsForce && (
            <Checkbox checked={force} onChange={setForce}>
              Also undo the edits that were made since. They stay as earlier versions
            </Checkbox>
          )}
        </>
      )}
    </ConfirmDialog>
  );
}
