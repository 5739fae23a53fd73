/** The workspaces of the whole installation, for its administrators. */
import { Plus, Trash2 } from "lucide-react";
import { use, useState } from "react";
import { Link, useLocation } from "wouter";
import { type Schemas, server } from "../api/client";
import { RefetchMeContext } from "../api/me";
import { useList } from "../api/queries";
import { useWorkspace } from "../api/workspace";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { TextField } from "../ui/Field";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table, timeColumn } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { useSearch } from "../ui/useSearch";
import { NewWorkspaceDialog } from "./NewWorkspaceDialog";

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
    timeColumn("Created", (each) => each.created_at),
    actionsColumn(
      ({ name }) =>
        name !== "default" && (
          <Button
            kind="quiet"
            icon={Trash2}
            label={`Delete ${name}`}
            onClick={() => setDeleting(name)}
          />
        ),
    ),
  ];
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
      New workspace
    </Button>
  );
  return (
    <Page title="Workspaces" badges={<Tag>Whole installation</Tag>} actions={add} toolbar={box}>
      <Table
        label="Workspaces"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={nothing}
      />
      {creating && <NewWorkspaceDialog onClose={() => setCreating(false)} />}
      {deleting && <DeleteWorkspaceDialog name={deleting} onClose={() => setDeleting(undefined)} />}
    </Page>
  );
}

function DeleteWorkspaceDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const [current, refetchMe] = [useWorkspace().name, use(RefetchMeContext)];
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState("");
  async function remove() {
    const params = { path: { workspace: name } };
    await server.DELETE("/api/v1/workspaces/{workspace}", { params });
    if (name === current) navigate("~/w/default/workspaces");
    await refetchMe();
  }
  return (
    <ConfirmDialog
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
      <TextField
        label="Type its name to confirm"
        value={typed}
        autoComplete="off"
        onChange={setTyped}
      />
    </ConfirmDialog>
  );
}
