/** Who is in the workspace, with which role, and what their jobs may use. */

import { Pencil, Plus, Trash2, Users } from "lucide-react";
import { use, useState } from "react";
import type { Schemas } from "../api/client";
import { RereadMeContext } from "../api/me";
import { useGet, useList } from "../api/queries";
import { useApi } from "../api/workspace";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Empty } from "../ui/Empty";
import { Menu } from "../ui/Menu";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { useSearch } from "../ui/useSearch";
import { MemberDialog } from "./MemberDialog";
import { KINDS, Named } from "./Named";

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
  const [api, rereadMe] = [useApi(), use(RereadMeContext)];
  const { search, box, nothing } = useSearch("Search members");
  const list = useList("/members", { query: { search } });
  const pools = useGet("/pools", {}).data?.pools;
  const [editing, setEditing] = useState<Member | null>();
  const [removing, setRemoving] = useState<Member>();
  async function remove(name: string) {
    await api.DELETE("/members/{name}", { params: { path: { name } } });
    await rereadMe(); // they may have removed themselves
  }
  const add = (
    <Button kind="primary" icon={Plus} onClick={() => setEditing(null)}>
      Add a member
    </Button>
  );
  const columns: Column<Member>[] = [
    { title: "Name", width: "28%", cell: (member) => <Named {...member} /> },
    { title: "Kind", width: 130, look: "minor", cell: ({ kind }) => KINDS[kind] },
    {
      title: "Role",
      width: 170,
      cell: ({ role, from_groups }) => (
        <>
          {role} {from_groups && <span className="muted">by groups</span>}
        </>
      ),
    },
    { title: "Their jobs may use", look: "wraps", cell: (member) => <Grants {...member} /> },
    {
      title: "Actions",
      untitled: true,
      width: 60,
      cell: (member) => (
        <Menu
          label={`Actions for ${member.name}`}
          items={[
            { label: "Change role or grants", icon: Pencil, run: () => setEditing(member) },
            { label: "Remove", icon: Trash2, danger: true, run: () => setRemoving(member) },
          ]}
        />
      ),
    },
  ];
  const given = pools && (pools.includes("*") ? "all" : pools.join(", ") || "none");
  return (
    <Page
      title="Members"
      badges={given && <span className="tag">Pools: {given}</span>}
      actions={add}
      toolbar={box}
    >
      <Table
        label="Members"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={
          nothing ?? (
            <Empty icon={Users} title="No members yet" action={add}>
              Only the installation's administrators can see this workspace.
            </Empty>
          )
        }
      />
      {editing !== undefined && (
        <MemberDialog member={editing} onClose={() => setEditing(undefined)} />
      )}
      {removing && (
        <Confirm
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
        </Confirm>
      )}
    </Page>
  );
}
