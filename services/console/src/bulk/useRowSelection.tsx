/** The rows of a list that the user has selected. Another filter begins with none. */
import { useState } from "react";
import { useCan } from "../api/workspace";
import type { Column } from "../ui/Table";
import { toggled } from "./items";
import "./bulk.css";

const NONE: ReadonlySet<string> = new Set();

export function useRowSelection(filter: object) {
  const key = JSON.stringify(filter);
  const [state, setState] = useState({ key, ids: NONE });
  if (state.key !== key) setState({ key, ids: NONE });
  const allowed = useCan("operator");

  /** To put before a table's own. There is none for someone who may do nothing with a selection. */
  function columns<Row>(idOf: (row: Row) => string, nameOf: (row: Row) => string): Column<Row>[] {
    const cell = (row: Row) => (
      <input
        type="checkbox"
        className="row-checkbox"
        aria-label={`Tick ${nameOf(row)}`}
        checked={state.ids.has(idOf(row))}
        onChange={() => setState({ key, ids: toggled(state.ids, idOf(row)) })}
      />
    );
    return allowed ? [{ title: "Ticked", hideTitle: true, width: 46, cell }] : [];
  }
  return { ids: [...state.ids], clear: () => setState({ key, ids: NONE }), columns };
}

export type RowSelection = ReturnType<typeof useRowSelection>;
