/** The definitions of one kind. Its columns are the first keys that its form shows. */

import { type LucideIcon, Plus, SearchX } from "lucide-react";
import { Link } from "wouter";
import { editorOf, pluralOf } from "../api/kinds";
import { useList } from "../api/queries";
import { useCan } from "../api/workspace";
import { Prose } from "../editor/forms/Notes";
import { labelOf, type Shape } from "../editor/model/shapes";
import { useSchema } from "../editor/names";
import { useParam } from "../ui/address";
import { LinkButton } from "../ui/Button";
import { DraftTag } from "../ui/DraftTag";
import { Empty } from "../ui/Empty";
import { SearchBox } from "../ui/Field";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { ConnectionUse } from "./ConnectionUse";
import { ContainerState } from "./ContainerState";

type Row = Record<string, unknown>;

const LIVE_KINDS = ["Container", "Connection"];
const SEALED = /\$\{secret\.sealed\.[^}]*\}/g;

function columnsOf(shape?: Shape): Column<Row>[] {
  const shown = Object.entries(shape?.properties ?? {}).filter(
    ([key, { main, type, format, secret, items }]) =>
      main &&
      !["kind", "name", "description", "max_active_jobs"].includes(key) &&
      !secret &&
      format !== "code" &&
      (type === "array" ? items?.enum : type !== "object"),
  );
  return shown.slice(0, 3).map(([key, part], index) => ({
    title: labelOf(key),
    look: index ? "minor" : undefined,
    width: part.language === "url" ? "32%" : undefined,
    cell: (row) => [row[key] ?? part.default ?? ""].flat().join(", ").replace(SEALED, "•••"),
  }));
}

export default function ListPage({ kind, icon }: { kind: string; icon: LucideIcon }) {
  const [plural, word] = [pluralOf(kind), kind.toLowerCase()];
  const [search, setSearch] = useParam("search");
  const shape = useSchema().data?.kinds[kind];
  const list = useList(`/${plural}`, { query: { search } }, { live: LIVE_KINDS.includes(kind) });
  const href = (row: Row) => editorOf(kind, String(row.name));
  const add = useCan("editor") && (
    <LinkButton kind="primary" icon={Plus} href={`/new-${word}`}>
      New {word}
    </LinkButton>
  );
  const columns: Column<Row>[] = [
    {
      title: "Name",
      width: "30%",
      cell: (row) => (
        <span className="row">
          <Link href={href(row)}>
            <strong>{String(row.name)}</strong>
          </Link>
          {Boolean(row.has_draft) && <DraftTag />}
          <span className="muted clip">{String(row.description ?? "")}</span>
        </span>
      ),
    },
    ...(kind === "Container"
      ? [{ title: "State", width: "30%", cell: (row: Row) => <ContainerState container={row} /> }]
      : []),
    ...(kind === "Connection"
      ? [{ title: "Jobs", width: 210, cell: (row: Row) => <ConnectionUse connection={row} /> }]
      : []),
    ...columnsOf(shape),
    {
      title: "Changed",
      width: 110,
      look: "end",
      cell: (row) => <Time at={String(row.updated_at)} />,
    },
  ];
  return (
    <Page
      title={`${kind}s`}
      actions={add}
      toolbar={<SearchBox label={`Search ${plural}`} value={search} onChange={setSearch} />}
    >
      <Table
        label={`${kind}s`}
        list={list}
        columns={columns}
        rowKey={(row) => String(row.name)}
        href={href}
        empty={
          search ? (
            <Empty icon={SearchX} title={`No ${word} matches`}>
              The search looks in names and descriptions.
            </Empty>
          ) : (
            <Empty icon={icon} title={`No ${plural} yet`} action={add}>
              <Prose text={shape?.description} />
            </Empty>
          )
        }
      />
    </Page>
  );
}
