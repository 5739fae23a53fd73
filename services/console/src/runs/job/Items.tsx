/** The items of a `for_each` job: how many are in each state, and the list of those. */
import { useState } from "react";
import type { State } from "../../api/client";
import { setParams } from "../../browser/searchParams";
import { capitalize, displayText, pluralize } from "../../format/text";
import { EmptyState } from "../../ui/EmptyState";
import { SearchBox } from "../../ui/Field";
import { StateBadge } from "../../ui/StateBadge";
import { type Column, Table } from "../../ui/Table";
import { Tabs } from "../../ui/Tabs";
import { Tag } from "../../ui/Tag";
import { Reason } from "../Reason";
import type { Item } from "../useRun";
import { MarkTag } from "./Marks";

export type ItemFilter = State | "all";

const ORDER: State[] = [
  "failed",
  "retrying",
  "running",
  "cancelling",
  "queued",
  "waiting",
  "cancelled",
  "skipped",
  "succeeded",
];

const matching = (items: Item[], filter: ItemFilter) =>
  items.filter(({ state }) => filter === "all" || state === filter);

export function ItemTabs({ items, filter }: { items: Item[]; filter: ItemFilter }) {
  const tabs = (["all", ...ORDER] as const).map((each) => {
    const count = matching(items, each).length;
    const words = (
      <>
        {each === "all" ? "Items" : capitalize(each)}{" "}
        <Tag tone={each === "failed" ? "bad" : undefined}>{count.toLocaleString("en")}</Tag>
      </>
    );
    return [each, (count > 0 || each === filter) && words];
  });
  return (
    <Tabs
      label="Items by state"
      tabs={Object.fromEntries(tabs)}
      value={filter}
      onChange={(chosen) => setParams({ items: chosen })}
    />
  );
}

export function Items(props: { items: Item[]; labels: string[]; filter: ItemFilter }) {
  const { labels, filter } = props;
  const [search, setSearch] = useState("");
  const needle = search.toLowerCase();
  const items = matching(props.items, filter).filter(
    ({ index, item, reason }) =>
      !needle ||
      needle === String(index) ||
      `${labels[index]} ${displayText(item)} ${reason ?? ""}`.toLowerCase().includes(needle),
  );
  const columns: Column<Item>[] = [
    {
      title: "Item",
      variant: "wraps",
      cell: ({ index }) => (
        <button
          type="button"
          className="item-link"
          onClick={() => setParams({ item: index, items: null, attempt: null, show: null })}
        >
          <span className="muted">{index}</span> <span>{labels[index]}</span>
        </button>
      ),
    },
    {
      title: "State",
      width: 130,
      variant: "wraps",
      cell: (item) => (
        <>
          <StateBadge state={item.state} /> <MarkTag of={item} />
        </>
      ),
    },
    {
      title: "Reason",
      variant: "minor",
      cell: ({ reason }) => (
        <span title={reason ?? undefined}>
          <Reason text={reason} />
        </span>
      ),
    },
  ];
  return (
    <div className="output item-list">
      <div className="output-bar">
        <SearchBox label="Find by value or error" value={search} onChange={setSearch} />
        <span className="muted">{pluralize(items.length, "item")}</span>
      </div>
      <Table
        key={filter}
        label="Items"
        list={{ items }}
        columns={columns}
        rowKey={({ index }) => index}
        empty={<EmptyState title={search ? "No item has that text" : `No item is ${filter}`} />}
      />
    </div>
  );
}
