import { useState } from "react";
import { body, type Schemas } from "../api/client";
import { useNames } from "../api/lookups";
import { useMe } from "../api/me";
import { useAction } from "../api/queries";
import { type Role, useApi, useCan } from "../api/workspace";
import { Checkbox } from "../ui/Checkbox";
import { Dialog } from "../ui/Dialog";
import { Field, NameField, TextField } from "../ui/Field";
import { RoleField } from "./RoleField";

const DAYS = [1, 7, 30, 90, 365, 730];

interface Props {
  onCreated: (credential: Schemas["NewToken"]) => void;
  onClose: () => void;
}

export function TokenDialog({ onCreated, onClose }: Props) {
  const [api, isAdmin, { kind }] = [useApi(), useCan("admin"), useMe()];
  const [name, setName] = useState("");
  const [personal, setPersonal] = useState(!isAdmin);
  const [role, setRole] = useState<Role>("viewer");
  const [workflow, setWorkflow] = useState("");
  const [lifetime, setLifetime] = useState("90d");
  const workflows = useNames("Workflow", workflow);
  const only = (role === "trigger" && workflow) || null;
  const request = { name, personal, role, workflow: only, expires_in: lifetime };
  const create = useAction(() => body(api.POST("/tokens", { body: request })), {
    inline: true,
    onDone: onCreated,
  });
  return (
    <Dialog
      title="New token"
      submit={{ label: "Create", run: () => create.mutate(), busy: create.isPending }}
      error={create.error}
      onClose={onClose}
    >
      <NameField
        hint={
          personal
            ? "A label. The token acts as you."
            : "The service that it acts as, which is created if need be."
        }
        value={name}
        onChange={setName}
      />
      {isAdmin && (kind === "user" || kind === "sso") && (
        <Checkbox checked={personal} onChange={setPersonal}>
          A personal token, which acts as you
        </Checkbox>
      )}
      <RoleField role={role} onChange={setRole} />
      {role === "trigger" && (
        <>
          <TextField
            label="Only this workflow"
            hint="Optional. It can then start that one and follow its own runs, and nothing else."
            value={workflow}
            list="token-workflows"
            autoComplete="off"
            onChange={setWorkflow}
          />
          <datalist id="token-workflows">
            {workflows.map((each) => (
              <option key={each.name} value={each.name} />
            ))}
          </datalist>
        </>
      )}
      <Field label="Expires in">
        <select value={lifetime} onChange={({ target }) => setLifetime(target.value)}>
          {DAYS.map((days) => (
            <option key={days} value={`${days}d`}>
              {days === 1 ? "1 day" : `${days} days`}
            </option>
          ))}
        </select>
      </Field>
    </Dialog>
  );
}
