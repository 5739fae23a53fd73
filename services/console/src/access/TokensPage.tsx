/** The valid tokens: the user's own or, for an admin, all of the workspace's. */

import { Plus, Ticket, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { useMe } from "../api/me";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table, timeColumn } from "../ui/Table";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";
import { type Credential, CredentialDialog } from "./CredentialDialog";
import { TokenDialog } from "./TokenDialog";

type Token = Schemas["TokenView"];

export default function TokensPage() {
  const api = useApi();
  const { search, box, nothing } = useSearch("Search tokens");
  const list = useList("/tokens", { query: { search } });
  const [creating, setCreating] = useState(false);
  const [credential, setCredential] = useState<Credential>();
  const [revoking, setRevoking] = useState<Token>();
  // A token makes no personal token, and a service's takes an admin.
  const [isAdmin, { kind }] = [useCan("admin"), useMe()];
  const add = (isAdmin || kind !== "service") && (
    <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
      New token
    </Button>
  );
  const columns: Column<Token>[] = [
    {
      title: "Name",
      cell: ({ name, id }) => (
        <>
          <strong>{name}</strong> <span className="muted">#{id}</span>
        </>
      ),
    },
    { title: "Acts as", cell: ({ identity }) => identity },
    { title: "Role", cell: ({ role, workflow }) => (workflow ? `only starts ${workflow}` : role) },
    { title: "Made by", variant: "minor", cell: ({ created_by }) => created_by },
    {
      title: "Used",
      width: 110,
      variant: "end minor",
      cell: (token) => <Time at={token.used_at} />,
    },
    timeColumn("Expires", (token) => token.expires_at),
    actionsColumn((token) => (
      <Button
        kind="quiet"
        icon={Trash2}
        label={`Revoke ${token.name}`}
        onClick={() => setRevoking(token)}
      />
    )),
  ];
  return (
    <Page title="Tokens" actions={add} toolbar={box}>
      <Table
        label="Tokens"
        list={list}
        columns={columns}
        rowKey={({ id }) => id}
        empty={
          nothing ?? (
            <EmptyState icon={Ticket} title="No tokens" action={add}>
              A token lets a program or a pipeline use this workspace, until it expires or is
              revoked.
            </EmptyState>
          )
        }
      />
      {creating && (
        <TokenDialog
          onClose={() => setCreating(false)}
          onCreated={({ name, token }) => {
            setCreating(false);
            setCredential({ title: `The token ${name}`, label: "Token", value: token });
          }}
        />
      )}
      {credential && <CredentialDialog {...credential} onClose={() => setCredential(undefined)} />}
      {revoking && (
        <ConfirmDialog
          title={`Revoke ${revoking.name}?`}
          verb="Revoke"
          done="Revoked"
          danger
          action={() => api.DELETE("/tokens/{token}", { params: { path: { token: revoking.id } } })}
          onClose={() => setRevoking(undefined)}
        >
          <p>The next request with it is refused. Runs that it has started go on.</p>
        </ConfirmDialog>
      )}
    </Page>
  );
}
