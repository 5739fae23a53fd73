/** A job's items, or its tables: how many are in each state, and the list of those. */
import { useState } from "react";
import type { State } from "../../api/client";
import { setParams } from "../../browser/searchParams";
import { capitalize, displayText, pluralize } from "../../format/text";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { SearchBox } from "../../ui/Field";
import { StateBadge } from "../../ui/StateBadge";
import { type Column, Table } from "../../ui/Table";
import { Tabs } from "../../ui/Tabs";
import { Tag } from "../../ui/Tag";
import { Duration } from "../../ui/Time";
import { Reason } from "../Reason";
import type { Item, Job } from "../useRun";
import { MarkTag } from "./Marks";
import { failedFirst, hasTables, itemNoun, LISTING, rowsOf } from "./tables";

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

const show = (item: number | string) => setParams({ item, items: null, attempt: null, show: null });

export function ItemTabs({ job, filter }: { job: Job; filter: ItemFilter }) {
  const [items, plural] = [job.items ?? [], `${capitalize(itemNoun(job))}s`];
  const tabs = (["all", ...ORDER] as const).map((each) => {
    const count = matching(items, each).length;
    const words = (
      <>
        {each === "all" ? plural : capitalize(each)}{" "}
        <Tag tone={each === "failed" ? "bad" : undefined}>{count.toLocaleString("en")}</Tag>
      </>
    );
    return [each, (count > 0 || each === filter) && words];
  });
  return (
    <Tabs
      label={`${plural} by state`}
      tabs={Object.fromEntries(tabs)}
      value={filter}
      onChange={(chosen) => setParams({ items: chosen })}
    />
  );
}

function loadColumns({ attempts }: Job): Column<Item>[] {
  const last = new Map(attempts.map((each) => [each.item, each]));
  return [
    {
      title: "Rows",
      width: 120,
      variant: "end",
      cell: (item) => rowsOf(item)?.toLocaleString("en"),
    },
    {
      title: "Took",
      width: 90,
      variant: "end minor",
      cell: ({ index }) => (
        <Duration from={last.get(index)?.started_at} to={last.get(index)?.ended_at} />
      ),
    },
  ];
}

export function Items({ job, labels, filter }: { job: Job; labels: string[]; filter: ItemFilter }) {
  const [isTables, noun, all] = [hasTables(job), itemNoun(job), job.items ?? []];
  const [search, setSearch] = useState("");
  const needle = search.toLowerCase();
  const items = matching(isTables ? failedFirst(all) : all, filter).filter(
    ({ index, item, reason }) =>
      !needle ||
      (!isTables && needle === String(index)) ||
      `${labels[index]} ${displayText(item)} ${reason ?? ""}`.toLowerCase().includes(needle),
  );
  const columns: Column<Item>[] = [
    {
      title: capitalize(noun),
      variant: "wraps",
      cell: ({ index, item }) => (
        <button
          type="button"
          className={isTables ? "item-link named" : "item-link"}
          onClick={() => show(index)}
        >
          {isTables ? (
            displayText(item)
          ) : (
            <>
              <span className="muted">{index}</span> <span>{labels[index]}</span>
            </>
          )}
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
    ...(isTables ? loadColumns(job) : []),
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
  const rows = items.reduce((sum, item) => sum + (rowsOf(item) ?? 0), 0);
  return (
    <div className="output item-list">
      <div className="output-bar">
        <SearchBox
          label={`Find by ${isTables ? "name" : "value"} or error`}
          value={search}
          onChange={setSearch}
        />
        <span className="muted">
          {pluralize(items.length, noun)}
          {isTables && `, ${pluralize(rows, "row")}`}
        </span>
        {isTables && (
          <Button kind="quiet" onClick={() => show(LISTING)}>
            How they were listed
          </Button>
        )}
      </div>
      <Table
        key={filter}
        label={`${capitalize(noun)}s`}
        list={{ items }}
        columns={columns}
        rowKey={({ index }) => index}
        empty={
          <EmptyState title={search ? `No ${noun} has that text` : `No ${noun} is ${filter}`} />
        }
      />
    </div>
  );
}
