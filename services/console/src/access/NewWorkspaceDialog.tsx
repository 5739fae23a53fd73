import { use, useState } from "react";
import { useLocation } from "wouter";
import { server } from "../api/client";
import { RefetchMeContext } from "../api/me";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { NameField } from "../ui/Field";

/** Creates a workspace, and goes there. */
export function NewWorkspaceDialog({ onClose }: { onClose: () => void }) {
  const refetchMe = use(RefetchMeContext);
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  async function create() {
    await server.POST("/api/v1/workspaces", { body: { name } });
    await refetchMe();
    navigate(`~/w/${name}`);
  }
  return (
    <ConfirmDialog
      title="New workspace"
      verb="Create"
      done={`Created the workspace ${name}`}
      action={create}
      onClose={onClose}
    >
      <NameField
        hint="Letters, digits, - and _. Only administrators see it until you add members."
        value={name}
        onChange={(text) => setName(text.trim())}
      />
    </ConfirmDialog>
  );
}
