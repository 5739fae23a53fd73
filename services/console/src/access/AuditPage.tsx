/** Who changed what, and who was refused. */

import { ScrollText } from "lucide-react";
import type { Schemas } from "../api/client";
import { useMe } from "../api/me";
import { useList } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { displayText } from "../format/text";
import { Checkbox } from "../ui/Checkbox";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";

type Entry = Schemas["EntryView"];

function describeDetail({ changes = [], ...facts }: Entry["detail"]) {
  const made = (changes as Schemas["AppliedChange"][]).map(
    ({ change, name }) => `${change} ${name}`,
  );
  const stated = Object.entries(facts).map(([key, value]) => `${key}: ${displayText(value)}`);
  return [...made, ...stated].join(", ");
}

const WORKSPACE: Column<Entry> = {
  title: "Workspace",
  width: 130,
  cell: (entry) => entry.workspace,
};
const COLUMNS: Column<Entry>[] = [
  { title: "When", width: 230, cell: ({ at }) => <Time at={at} exact /> },
  {
    title: "Who",
    width: "16%",
    cell: ({ identity, token, address }) => (
      <strong title={`From ${address}${token ? `, with token #${token}` : ""}`}>
        {identity ?? `someone at ${address}`}
      </strong>
    ),
  },
  {
    title: "Action",
    width: "18%",
    variant: "wraps",
    cell: ({ action, refused }) => (
      <>
        {action} {refused && <Tag tone="bad">refused</Tag>}
      </>
    ),
  },
  {
    title: "Target",
    variant: "wraps",
    cell: ({ target }) => <span className="mono">{target}</span>,
  },
  {
    title: "Detail",
    variant: "minor",
    cell: ({ detail }) => (
      <span className="muted" title={describeDetail(detail)}>
        {describeDetail(detail)}
      </span>
    ),
  },
];

export default function AuditPage() {
  const { administrator } = useMe();
  const { search, box } = useSearch("Who, action or target");
  const [refused, setRefused] = useParam("refused");
  const [all, setAll] = useParam("all");
  const query = { search, refused: refused ? true : undefined };
  const list = useList(all ? "/api/v1/audit" : "/audit", { query }, { live: true });
  const toolbar = (
    <>
      {box}
      <Checkbox checked={!!refused} onChange={(on) => setRefused(on ? "1" : "")}>
        Only refusals
      </Checkbox>
      {administrator && (
        <Checkbox checked={!!all} onChange={(on) => setAll(on ? "1" : "")}>
          Whole installation
        </Checkbox>
      )}
    </>
  );
  return (
    <Page title="Audit log" toolbar={toolbar}>
      <Table
        label="Audit log"
        list={list}
        columns={all ? [...COLUMNS, WORKSPACE] : COLUMNS}
        rowKey={({ id }) => id}
        empty={<EmptyState icon={ScrollText} title="No entries match" />}
      />
    </Page>
  );
}
