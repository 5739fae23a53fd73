import { useState } from "react";
import type { Schemas } from "../api/client";
import { useApi } from "../api/workspace";
import { Checkbox } from "../ui/Checkbox";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Field, NameField } from "../ui/Field";
import { RoleField } from "./RoleField";

interface Props {
  /** Without one, it adds a member. */
  member: Schemas["MemberView"] | null;
  onClose: () => void;
}

export function MemberDialog({ member, onClose }: Props) {
  const api = useApi();
  const held = member?.grants ?? ["*"];
  const [name, setName] = useState(member?.name ?? "");
  const [service, setService] = useState(false);
  const [role, setRole] = useState(member?.role ?? "viewer");
  const [limited, setLimited] = useState(!held.includes("*"));
  const [lines, setLines] = useState(held.filter((each) => each !== "*").join("\n"));
  const canLimit = role !== "admin";
  const grants = canLimit && limited ? lines.split(/[\s,]+/).filter(Boolean) : ["*"];
  return (
    <ConfirmDialog
      title={member ? `Change ${member.name}` : "Add a member"}
      verb={member ? "Save" : "Add"}
      done={member ? "Saved" : "Added"}
      action={() =>
        member
          ? api.PUT("/members/{name}", { params: { path: { name } }, body: { role, grants } })
          : api.POST("/members", { body: { name, role, grants, service } })
      }
      onClose={onClose}
    >
      {!member && (
        <>
          <NameField
            hint={service ? "Letters, digits, dots, - and _." : "A user's name."}
            value={name}
            onChange={(text) => setName(text.trim())}
          />
          <Checkbox checked={service} onChange={setService}>
            A service, for programs and for workflows to run as
          </Checkbox>
        </>
      )}
      <RoleField role={role} onChange={setRole} />
      {canLimit && (
        <Checkbox checked={limited} onChange={setLimited}>
          Limit what their jobs may use
        </Checkbox>
      )}
      {canLimit && limited && (
        <Field
          label="Grants"
          hint="One to a line: connection/, secret/, pool/, node/, cluster/ or container/, and a name that may end in *."
        >
          <textarea
            className="mono"
            rows={5}
            spellCheck={false}
            placeholder={"connection/warehouse\nsecret/sales_*"}
            value={lines}
            onChange={({ target }) => setLines(target.value)}
          />
        </Field>
      )}
    </ConfirmDialog>
  );
}
