/** The rows of a list that the user has ticked. Another filter begins with none. */
import { useState } from "react";
import { useCan } from "../api/workspace";
import type { Column } from "../ui/Table";
import { toggled } from "./choice";
import "./bulk.css";

const NONE: ReadonlySet<string> = new Set();

export function useTicks(filter: object) {
  const key = JSON.stringify(filter);
  const [kept, keep] = useState({ key, ids: NONE });
  if (kept.key !== key) keep({ key, ids: NONE });
  const allowed = useCan("operator");

  /** To put before a table's own. There is none for someone who may do nothing with ticks. */
  function columns<Row>(idOf: (row: Row) => string, nameOf: (row: Row) => string): Column<Row>[] {
    const cell = (row: Row) => (
      <input
        type="checkbox"
        className="row-tick"
        aria-label={`Tick ${nameOf(row)}`}
        checked={kept.ids.has(idOf(row))}
        onChange={() => keep({ key, ids: toggled(kept.ids, idOf(row)) })}
      />
    );
    return allowed ? [{ title: "Ticked", untitled: true, width: 46, cell }] : [];
  }
  return { ids: [...kept.ids], clear: () => keep({ key, ids: NONE }), columns };
}

export type Ticks = ReturnType<typeof useTicks>;
