/** The workspaces of the whole installation, for its administrators. */
import { Plus, Trash2 } from "lucide-react";
import { use, useState } from "react";
import { Link, useLocation } from "wouter";
import { type Schemas, server } from "../api/client";
import { RereadMeContext } from "../api/me";
import { useList } from "../api/queries";
import { useWorkspace } from "../api/workspace";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Field } from "../ui/Field";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";
import { NewWorkspace } from "./NewWorkspace";

export default function WorkspacesPage() {
  const { search, box, nothing } = useSearch("Search workspaces");
  const list = useList("/api/v1/workspaces", { query: { search } });
  const [creating, setCreating] = useState(false);
  const [deleting, setDeleting] = useState<string>();
  const columns: Column<Schemas["WorkspaceView"]>[] = [
    {
      title: "Name",
      cell: ({ name }) => (
        <Link href={`~/w/${name}`}>
          <strong>{name}</strong>
        </Link>
      ),
    },
    { title: "Created", width: 110, look: "end", cell: (each) => <Time at={each.created_at} /> },
    {
      title: "Actions",
      untitled: true,
      width: 60,
      cell: ({ name }) =>
        name !== "default" && (
          <Button
            kind="quiet"
            icon={Trash2}
            label={`Delete ${name}`}
            onClick={() => setDeleting(name)}
          />
        ),
    },
  ];
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
      New workspace
    </Button>
  );
  return (
    <Page
      title="Workspaces"
      badges={<span className="tag">Whole installation</span>}
      actions={add}
      toolbar={box}
    >
      <Table
        label="Workspaces"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={nothing}
      />
      {creating && <NewWorkspace onClose={() => setCreating(false)} />}
      {deleting && <Deleting name={deleting} onClose={() => setDeleting(undefined)} />}
    </Page>
  );
}

function Deleting({ name, onClose }: { name: string; onClose: () => void }) {
  const [current, rereadMe] = [useWorkspace().name, use(RereadMeContext)];
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  async function remove() {
    const params = { path: { workspace: name } };
    await server.DELETE("/api/v1/workspaces/{workspace}", { params });
    if (name === current) navigate("~/w/default/workspaces");
    await rereadMe();
  }
  return (
    <Confirm
      title={`Delete the workspace ${name}?`}
      verb="Delete"
      done={`Deleted the workspace ${name}`}
      danger
      disabled={typed !== name}
      action={remove}
      onClose={onClose}
    >
      <p>
        Its runs, files, secrets, members and tokens go for good. Its workflows and other
        definitions must be deleted first.
      </p>
      <Field label="Type its name to confirm">
        <input value={typed} autoComplete="off" onChange={({ target }) => setTyped(target.value)} />
      </Field>
    </Confirm>
  );
}
