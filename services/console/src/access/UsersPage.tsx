/** The users of the whole installation, for its administrators. */

import { Ban, KeyRound, Plus, Shield, ShieldOff, UserCheck, UserCog } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { body, type Schemas, server } from "../api/client";
import { useMe } from "../api/me";
import { useList } from "../api/queries";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Empty } from "../ui/Empty";
import { Field } from "../ui/Field";
import { Menu } from "../ui/Menu";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tick } from "../ui/Tick";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";
import { KINDS, Named } from "./Named";
import { type Made, ShownOnce } from "./ShownOnce";

type User = Schemas["UserView"];
type Question = Omit<ComponentProps<typeof Confirm>, "onClose">;
type OnMade = (user: Schemas["WithPassword"]) => void;

function choicesFor({ name, kind, administrator, disabled }: User, isMe: boolean, onMade: OnMade) {
  const params = { path: { name } };
  const change = (body: Schemas["UserChange"]) => () =>
    server.PATCH("/api/v1/users/{name}", { params, body });
  const isLocal = kind === "user";
  return [
    isLocal && {
      verb: "Reset the password",
      icon: KeyRound,
      effect: "They get a new one, and their sessions and tokens end.",
      action: () => body(server.POST("/api/v1/users/{name}/password", { params })).then(onMade),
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
  const [question, setQuestion] = useState<Question>();
  const [made, setMade] = useState<Made>();
  const onMade: OnMade = ({ name, password }) =>
    setMade({ title: `The password of ${name}`, label: "Password", value: password ?? "" });
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
      New user
    </Button>
  );
  const columns: Column<User>[] = [
    { title: "Name", cell: (user) => <Named {...user} /> },
    { title: "Signs in by", width: 150, look: "minor", cell: ({ kind }) => KINDS[kind] },
    { title: "Administrator", width: 130, cell: (user) => user.administrator && "Yes" },
    {
      title: "Signed in",
      width: 110,
      look: "end",
      cell: (user) => <Time at={user.signed_in_at} />,
    },
    {
      title: "Actions",
      untitled: true,
      width: 60,
      cell: (user) => (
        <Menu
          label={`Actions for ${user.name}`}
          items={choicesFor(user, user.name === me.name, onMade).map(
            ({ icon, effect, ...rest }) => ({
              label: rest.verb,
              icon,
              danger: "danger" in rest && rest.danger,
              run: () =>
                setQuestion({
                  ...rest,
                  title: `${rest.verb}: ${user.name}`,
                  children: <p>{effect}</p>,
                }),
            }),
          )}
        />
      ),
    },
  ];
  return (
    <Page
      title="Users"
      badges={<span className="tag">Whole installation</span>}
      actions={add}
      toolbar={box}
    >
      <Table
        label="Users"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={
          nothing ?? (
            <Empty icon={UserCog} title="No users yet" action={add}>
              Create one for each person, or set up single sign-on. Then give them roles under
              Members.
            </Empty>
          )
        }
      />
      {creating && <Creating onMade={onMade} onClose={() => setCreating(false)} />}
      {question && <Confirm {...question} onClose={() => setQuestion(undefined)} />}
      {made && !creating && !question && <ShownOnce {...made} onClose={() => setMade(undefined)} />}
    </Page>
  );
}

function Creating({ onMade, onClose }: { onMade: OnMade; onClose: () => void }) {
  const [name, setName] = useState("");
  const [administrator, setAdministrator] = useState(false);
  return (
    <Confirm
      title="New user"
      verb="Create"
      action={() =>
        body(server.POST("/api/v1/users", { body: { name, administrator } })).then(onMade)
      }
      onClose={onClose}
    >
      <Field label="Name" hint="Letters, digits, dots, - and _. A password is made up for them.">
        <input
          value={name}
          required
          autoComplete="off"
          onChange={({ target }) => setName(target.value)}
        />
      </Field>
      <Tick checked={administrator} onChange={setAdministrator}>
        An administrator, who may do everything in every workspace
      </Tick>
    </Confirm>
  );
}
