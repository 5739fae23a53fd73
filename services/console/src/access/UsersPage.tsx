/** The users of the whole installation, for its administrators. */

import { Ban, KeyRound, Plus, Shield, ShieldOff, UserCheck, UserCog } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { body, type Schemas, server } from "../api/client";
import { useMe } from "../api/me";
import { useList } from "../api/queries";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/Checkbox";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { NameField } from "../ui/Field";
import { Menu } from "../ui/Menu";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table, timeColumn } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { useSearch } from "../ui/useSearch";
import { type Credential, CredentialDialog } from "./CredentialDialog";
import { IDENTITY_KINDS, IdentityName } from "./IdentityName";

type User = Schemas["UserView"];
type Confirmation = Omit<ComponentProps<typeof ConfirmDialog>, "onClose">;
type OnCreated = (user: Schemas["WithPassword"]) => void;

function actionsFor(
  { name, kind, administrator, disabled }: User,
  isMe: boolean,
  onCreated: OnCreated,
) {
  const params = { path: { name } };
  const change = (body: Schemas["UserChange"]) => () =>
    server.PATCH("/api/v1/users/{name}", { params, body });
  const isLocal = kind === "user";
  return [
    isLocal && {
      verb: "Reset the password",
      icon: KeyRound,
      effect: "They get a new one, and their sessions and tokens end.",
      action: () => body(server.POST("/api/v1/users/{name}/password", { params })).then(onCreated),
    },
    isLocal && {
      verb: administrator ? "Make an ordinary user" : "Make an administrator",
      icon: administrator ? ShieldOff : Shield,
      effect: "An administrator may do everything, in every workspace.",
      action: change({ administrator: !administrator }),
    },
    {
      verb: disabled ? "Enable" : "Disable",
      icon: disabled ? UserCheck : Ban,
      danger: !disabled,
      effect: disabled
        ? "They can sign in again, with the roles that they had."
        : "Their sessions and tokens end. Workflows that run as them fail until another member applies them again.",
      action: change({ disabled: !disabled }),
    },
  ].flatMap((each) => (each && !isMe ? [each] : []));
}

export default function UsersPage() {
  const me = useMe();
  const { search, box, nothing } = useSearch("Search users");
  const list = useList("/api/v1/users", { query: { search } });
  const [creating, setCreating] = useState(false);
  const [confirmation, setConfirmation] = useState<Confirmation>();
  const [credential, setCredential] = useState<Credential>();
  const onCreated: OnCreated = ({ name, password }) =>
    setCredential({ title: `The password of ${name}`, label: "Password", value: password ?? "" });
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
      New user
    </Button>
  );
  const columns: Column<User>[] = [
    { title: "Name", cell: (user) => <IdentityName {...user} /> },
    {
      title: "Signs in by",
      width: 150,
      variant: "minor",
      cell: ({ kind }) => IDENTITY_KINDS[kind],
    },
    { title: "Administrator", width: 130, cell: (user) => user.administrator && "Yes" },
    timeColumn("Signed in", (user) => user.signed_in_at),
    actionsColumn((user) => (
      <Menu
        label={`Actions for ${user.name}`}
        items={actionsFor(user, user.name === me.name, onCreated).map(
          ({ icon, effect, ...rest }) => ({
            label: rest.verb,
            icon,
            danger: "danger" in rest && rest.danger,
            run: () =>
              setConfirmation({
                ...rest,
                title: `${rest.verb}: ${user.name}`,
                children: <p>{effect}</p>,
              }),
          }),
        )}
      />
    )),
  ];
  return (
    <Page title="Users" badges={<Tag>Whole installation</Tag>} actions={add} toolbar={box}>
      <Table
        label="Users"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={
          nothing ?? (
            <EmptyState icon={UserCog} title="No users yet" action={add}>
              Create one for each person, or set up single sign-on. Then give them roles under
              Members.
            </EmptyState>
          )
        }
      />
      {creating && <NewUserDialog onCreated={onCreated} onClose={() => setCreating(false)} />}
      {confirmation && (
        <ConfirmDialog {...confirmation} onClose={() => setConfirmation(undefined)} />
      )}
      {credential && !creating && !confirmation && (
        <CredentialDialog {...credential} onClose={() => setCredential(undefined)} />
      )}
    </Page>
  );
}

function NewUserDialog({ onCreated, onClose }: { onCreated: OnCreated; onClose: () => void }) {
  const [name, setName] = useState("");
  const [administrator, setAdministrator] = useState(false);
  return (
    <ConfirmDialog
      title="New user"
      verb="Create"
      action={() =>
        body(server.POST("/api/v1/users", { body: { name, administrator } })).then(onCreated)
      }
      onClose={onClose}
    >
      <NameField
        hint="Letters, digits, dots, - and _. A password is made up for them."
        value={name}
        onChange={setName}
      />
      <Checkbox checked={administrator} onChange={setAdministrator}>
        An administrator, who may do everything in every workspace
      </Checkbox>
    </ConfirmDialog>
  );
}
