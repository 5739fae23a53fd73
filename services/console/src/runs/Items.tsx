/** The items of a `for_each` job: how many are in each state, and the list of those. */
import { useState } from "react";
import type { State } from "../api/client";
import { textOf } from "../output/cells";
import { setParams } from "../ui/address";
import { Empty } from "../ui/Empty";
import { SearchBox } from "../ui/Field";
import { StateBadge } from "../ui/StateBadge";
import { type Column, Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { counted, sentence } from "../ui/words";
import type { Item } from "./live";
import { MarkTag } from "./Marks";
import { Reason } from "./Reason";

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
        {each === "all" ? "Items" : sentence(each)}{" "}
        <span className="tag" data-tone={each === "failed" ? "bad" : undefined}>
          {count.toLocaleString("en")}
        </span>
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
  const sought = search.toLowerCase();
  const items = matching(props.items, filter).filter(
    ({ index, item, reason }) =>
      !sought ||
      sought === String(index) ||
      `${labels[index]} ${textOf(item)} ${reason ?? ""}`.toLowerCase().includes(sought),
  );
  const columns: Column<Item>[] = [
    {
      title: "Item",
      look: "wraps",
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
      look: "wraps",
      cell: (item) => (
        <>
          <StateBadge state={item.state} /> <MarkTag of={item} />
        </>
      ),
    },
    {
      title: "Reason",
      look: "minor",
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
        <span className="muted">{counted(items.length, "item")}</span>
      </div>
      <Table
        key={filter}
        label="Items"
        list={{ items }}
        columns={columns}
        rowKey={({ index }) => index}
        empty={<Empty title={search ? "No item has that text" : `No item is ${filter}`} />}
      />
    </div>
  );
}
