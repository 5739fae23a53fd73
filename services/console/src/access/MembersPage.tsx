/** Who is in the workspace, with which role, and what their jobs may use. */

import { Pencil, Plus, Trash2, Users } from "lucide-react";
import { use, useState } from "react";
import type { Schemas } from "../api/client";
import { RefetchMeContext } from "../api/me";
import { useGet, useList } from "../api/queries";
import { useApi } from "../api/workspace";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { Menu } from "../ui/Menu";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { useSearch } from "../ui/useSearch";
import { IDENTITY_KINDS, IdentityName } from "./IdentityName";
import { MemberDialog } from "./MemberDialog";

type Member = Schemas["MemberView"];

function Grants({ grants }: Member) {
  if (grants.includes("*")) return <span className="muted">All of the workspace</span>;
  if (!grants.length) return <span className="muted">Only the default pool</span>;
  return (
    <div className="row wrap">
      {grants.map((each) => (
        <span key={each} className="tag mono">
          {each}
        </span>
      ))}
    </div>
  );
}

export default function MembersPage() {
  const [api, refetchMe] = [useApi(), use(RefetchMeContext)];
  const { search, box, nothing } = useSearch("Search members");
  const list = useList("/members", { query: { search } });
  const pools = useGet("/pools", {}).data?.pools;
  const [editing, setEditing] = useState<Member | null>();
  const [removing, setRemoving] = useState<Member>();
  async function remove(name: string) {
    await api.DELETE("/members/{name}", { params: { path: { name } } });
    await refetchMe(); // they may have removed themselves
  }
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setEditing(null)}>
      Add a member
    </Button>
  );
  const columns: Column<Member>[] = [
    { title: "Name", width: "28%", cell: (member) => <IdentityName {...member} /> },
    { title: "Kind", width: 130, variant: "minor", cell: ({ kind }) => IDENTITY_KINDS[kind] },
    {
      title: "Role",
      width: 170,
      cell: ({ role, from_groups }) => (
        <>
          {role} {from_groups && <span className="muted">by groups</span>}
        </>
      ),
    },
    { title: "Their jobs may use", variant: "wraps", cell: (member) => <Grants {...member} /> },
    actionsColumn((member) => (
      <Menu
        label={`Actions for ${member.name}`}
        items={[
          { label: "Change role or grants", icon: Pencil, run: () => setEditing(member) },
          { label: "Remove", icon: Trash2, danger: true, run: () => setRemoving(member) },
        ]}
      />
    )),
  ];
  const given = pools && (pools.includes("*") ? "all" : pools.join(", ") || "none");
  return (
    <Page title="Members" badges={given && <Tag>Pools: {given}</Tag>} actions={add} toolbar={box}>
      <Table
        label="Members"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={
          nothing ?? (
            <EmptyState icon={Users} title="No members yet" action={add}>
              Only the installation's administrators can see this workspace.
            </EmptyState>
          )
        }
      />
      {editing !== undefined && (
        <MemberDialog member={editing} onClose={() => setEditing(undefined)} />
      )}
      {removing && (
        <ConfirmDialog
          title={`Remove ${removing.name}?`}
          verb="Remove"
          done="Removed"
          danger
          action={() => remove(removing.name)}
          onClose={() => setRemoving(undefined)}
        >
          <p>
            Their tokens here are revoked. Workflows that run as them fail until another member
            applies them again.
          </p>
          {removing.if_removed && <Notice tone="warn">{removing.if_removed}</Notice>}
        </ConfirmDialog>
      )}
    </Page>
  );
}
