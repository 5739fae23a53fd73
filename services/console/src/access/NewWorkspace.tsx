import { use, useState } from "react";
import { useLocation } from "wouter";
import { server } from "../api/client";
import { RereadMeContext } from "../api/me";
import { Confirm } from "../ui/Confirm";
import { Field } from "../ui/Field";

/** Creates a workspace, and goes there. */
export function NewWorkspace({ onClose }: { onClose: () => void }) {
  const rereadMe = use(RereadMeContext);
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  async function create() {
    await server.POST("/api/v1/workspaces", { body: { name } });
    await rereadMe();
    navigate(`~/w/${name}`);
  }
  return (
    <Confirm
      title="New workspace"
      verb="Create"
      done={`Created the workspace ${name}`}
      action={create}
      onClose={onClose}
    >
      <Field
        label="Name"
        hint="Letters, digits, - and _. Only administrators see it until you add members."
      >
        <input
          value={name}
          required
          autoComplete="off"
          onChange={({ target }) => setName(target.value.trim())}
        />
      </Field>
    </Confirm>
  );
}
