/** The definitions of one kind. Its columns are the first keys that its form shows. */

import { type LucideIcon, Plus, SearchX } from "lucide-react";
import { Link } from "wouter";
import { editorHref, headingOf, pluralOf } from "../api/hrefs";
import { useSchema } from "../api/lookups";
import { useList } from "../api/queries";
import { useCan } from "../api/workspace";
import { Prose } from "../editor/forms/FieldNotes";
import { labelOf, type Shape } from "../editor/model/shapes";
import { SEALED } from "../editor/model/value";
import { LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table, timeColumn } from "../ui/Table";
import { DraftTag } from "../ui/Tag";
import { useSearch } from "../ui/useSearch";
import { ConnectionUsage } from "./ConnectionUsage";
import { type Container, ContainerState } from "./ContainerState";

type Row = Record<string, unknown>;

const LIVE_KINDS = ["Container", "Connection"];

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
    variant: index ? "minor" : undefined,
    width: part.language === "url" ? "32%" : undefined,
    cell: (row) => [row[key] ?? part.default ?? ""].flat().join(", ").replace(SEALED, "•••"),
  }));
}

export default function ListPage({ kind, icon }: { kind: string; icon: LucideIcon }) {
  const [plural, word] = [pluralOf(kind), kind.toLowerCase()];
  const heading = headingOf(kind);
  const { search, box } = useSearch(`Search ${heading.toLowerCase()}`);
  const shape = useSchema().data?.kinds[kind];
  const list = useList(`/${plural}`, { query: { search } }, { live: LIVE_KINDS.includes(kind) });
  const href = (row: Row) => editorHref(kind, String(row.name));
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
      ? [
          {
            title: "State",
            width: "30%",
            cell: (row: Row) => <ContainerState container={row as Container} />,
          },
        ]
      : []),
    ...(kind === "Connection"
      ? [{ title: "Jobs", width: 210, cell: (row: Row) => <ConnectionUsage connection={row} /> }]
      : []),
    ...columnsOf(shape),
    timeColumn("Changed", (row) => String(row.updated_at)),
  ];
  return (
    <Page title={heading} actions={add} toolbar={box}>
      <Table
        label={heading}
        list={list}
        columns={columns}
        rowKey={(row) => String(row.name)}
        href={href}
        empty={
          search ? (
            <EmptyState icon={SearchX} title={`No ${word} matches`}>
              The search looks in names and descriptions.
            </EmptyState>
          ) : (
            <EmptyState icon={icon} title={`No ${heading.toLowerCase()} yet`} action={add}>
              <Prose text={shape?.description} />
            </EmptyState>
          )
        }
      />
    </Page>
  );
}
