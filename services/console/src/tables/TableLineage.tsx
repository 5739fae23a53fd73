/** The lineage of a table, or of one of its columns. */
import { useMemo } from "react";
import type { Schemas } from "../api/client";
import { tableHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { pluralize } from "../format/text";
import { healthOf, isTrouble } from "../lineage/health";
import { LineageGraph } from "../lineage/LineageGraph";
import { indexLineage } from "../lineage/neighbourhood";
import { Pending } from "../ui/EmptyState";
import { ErrorBox } from "../ui/Notice";
import { columnsByTable } from "./columnLineage";

const DEPTHS = ["1", "2", "3", "5", "10"];
const USUAL_DEPTH = "2";
/** It reads more than it draws, so that a fold can tell of the trouble behind it. */
const REACH = { depth: 50, limit: 5000 };

export function TableLineage({ table }: { table: Schemas["TableDetail"] }) {
  const [asked, setDepth] = useParam("depth", USUAL_DEPTH);
  const depth = DEPTHS.includes(asked) ? asked : USUAL_DEPTH;
  const [column, setColumn] = useParam("column");
  const { data, error } = useGet(
    "/lineage",
    { query: { table: table.id, column: column || undefined, ...REACH } },
    { refetchInterval: ({ state }) => POLL_INTERVAL + 20 * (state.data?.tables.length ?? 0) },
  );
  const lineage = useMemo(() => data && indexLineage(data), [data]);
  const notes = useMemo(
    () => (data && column ? columnsByTable(data.edges) : undefined),
    [data, column],
  );
  const hrefOf = useMemo(() => (id: string) => tableHref(id, { tab: "lineage", depth }), [depth]);
  const columns = new Set([...table.columns.map(({ name }) => name), column].filter(Boolean));
  return (
    <>
      <div className="toolbar">
        <select aria-label="Depth" value={depth} onChange={({ target }) => setDepth(target.value)}>
          {DEPTHS.map((each) => (
            <option key={each} value={each}>
              {pluralize(Number(each), "step")} each way
            </option>
          ))}
        </select>
        <select
          aria-label="Column"
          value={column}
          onChange={({ target }) => setColumn(target.value)}
        >
          <option value="">The whole table</option>
          {[...columns].map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <span className="grow" />
        <span className="muted" role="status">
          {data && summaryOf(data)}
        </span>
      </div>
      {lineage && <ErrorBox error={error} />}
      {lineage ? (
        <LineageGraph
          key={`${depth} ${column}`}
          centre={table.id}
          depth={Number(depth)}
          {...{ lineage, hrefOf, notes }}
        />
      ) : (
        <Pending error={error} />
      )}
    </>
  );
}

function summaryOf({ table, tables, truncated }: Schemas["LineageGraph"]) {
  const others = tables.filter(({ id }) => id !== table);
  if (!others.length) return "Nothing is known upstream or downstream of it";
  const troubled = others.map(healthOf).filter(isTrouble).length;
  const count = `${truncated ? "Over " : ""}${others.length.toLocaleString("en")}`;
  return `${count} upstream or downstream${troubled ? `, ${troubled} failing or stale` : ""}`;
}
