/** Who changed what, and who was refused. */

import { ScrollText } from "lucide-react";
import type { Schemas } from "../api/client";
import { useMe } from "../api/me";
import { useList } from "../api/queries";
import { textOf } from "../output/cells";
import { useParam } from "../ui/address";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tick } from "../ui/Tick";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";

type Entry = Schemas["EntryView"];

function inWords({ changes = [], ...facts }: Entry["detail"]) {
  const made = (changes as Schemas["AppliedChange"][]).map(
    ({ change, name }) => `${change} ${name}`,
  );
  const stated = Object.entries(facts).map(([key, value]) => `${key}: ${textOf(value)}`);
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
    look: "wraps",
    cell: ({ action, refused }) => (
      <>
        {action}{" "}
        {refused && (
          <span className="tag" data-tone="bad">
            refused
          </span>
        )}
      </>
    ),
  },
  { title: "Target", look: "wraps", cell: ({ target }) => <span className="mono">{target}</span> },
  {
    title: "Detail",
    look: "minor",
    cell: ({ detail }) => (
      <span className="muted" title={inWords(detail)}>
        {inWords(detail)}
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
      <Tick checked={!!refused} onChange={(on) => setRefused(on ? "1" : "")}>
        Only refusals
      </Tick>
      {administrator && (
        <Tick checked={!!all} onChange={(on) => setAll(on ? "1" : "")}>
          Whole installation
        </Tick>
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
        empty={<Empty icon={ScrollText} title="No entries match" />}
      />
    </Page>
  );
}
