/** A table of data: sortable, and smooth at any length. It fills the flex column that it stands in. */
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp, Maximize2 } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { Schemas } from "../api/client";
import { Spacer } from "../ui/Table";
import { counted } from "../ui/words";
import { CellDialog } from "./CellDialog";
import { ColumnEdge } from "./ColumnEdge";
import { charactersIn, isNumeric, sorted, textOf, widthFor } from "./cells";
import "./output.css";

const ROW = 28;
/** More characters than the widest column shows. */
const LONGEST_CELL = 600;

const beginningOf = (value: unknown) => textOf(value ?? null).slice(0, LONGEST_CELL);

function fittingWidth({ columns, rows }: Schemas["Table"], index: number, sampled = rows.length) {
  const { name = "", type = "" } = columns[index] ?? {};
  const texts = [
    `${name}  `,
    type,
    ...rows.slice(0, sampled).map((row) => beginningOf(row[index])),
  ];
  return texts.reduce((widest, text) => Math.max(widest, widthFor(text)), 0);
}

export function ResultTable({ table, actions }: { table: Schemas["Table"]; actions?: ReactNode }) {
  const [order, setOrder] = useState<{ column: number; direction: 1 | -1 }>();
  const [widths, setWidths] = useState<Record<number, number>>({});
  const [opened, setOpened] = useState<{ title: string; value: unknown }>();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useMemo(() => {
    const type = order && table.columns[order.column]?.type;
    return order ? sorted(table.rows, order.column, type ?? "", order.direction) : table.rows;
  }, [table, order]);
  const usual = useMemo(
    () => table.columns.map((_, index) => Math.min(fittingWidth(table, index, 200), 440)),
    [table],
  );
  const columns = table.columns.map(({ name, type }, index) => ({
    name,
    type,
    index,
    width: widths[index] ?? usual[index] ?? 0,
    look: isNumeric(type) ? "end" : undefined,
  }));
  const view = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    overscan: 15,
    useFlushSync: false,
  });
  const shown = view.getVirtualItems();
  function sortBy(column: number) {
    if (order?.column !== column) setOrder({ column, direction: 1 });
    else setOrder(order.direction === 1 ? { column, direction: -1 } : undefined);
  }
  return (
    <div className="output">
      <div className="output-bar wrap">
        <span className="muted">{counted(rows.length, "row")}</span>
        {table.truncated && (
          <span className="tag" data-tone="warn">
            only the first: the query returned more
          </span>
        )}
        {table.masked && <span className="tag">secrets are masked</span>}
        <span className="grow" />
        {actions}
      </div>
      <div className="result" ref={scroller} tabIndex={0}>
        <table
          aria-label="Result"
          aria-rowcount={rows.length + 1}
          style={{ width: columns.reduce((sum, { width }) => sum + width, 0) }}
        >
          <thead>
            <tr>
              {columns.map(({ name, type, index, width, look }) => {
                const direction = order?.column === index ? order.direction : undefined;
                return (
                  <th
                    key={index}
                    className={look}
                    style={{ width }}
                    aria-sort={direction && (direction === 1 ? "ascending" : "descending")}
                  >
                    <button type="button" onClick={() => sortBy(index)}>
                      {name} {direction && (direction === 1 ? <ArrowUp /> : <ArrowDown />)}
                      <small>{type}</small>
                    </button>
                    <ColumnEdge
                      column={name}
                      width={width}
                      fitting={() => fittingWidth(table, index)}
                      onWidth={(chosen) => setWidths({ ...widths, [index]: chosen })}
                    />
                  </th>
                );
              })}
            </tr>
          </thead>
          <tbody className="mono">
            <Spacer height={shown[0]?.start ?? 0} />
            {shown.map(({ index: row }) => (
              <tr key={row} aria-rowindex={row + 2} style={{ height: ROW }}>
                {columns.map(({ name, index, width, look }) => {
                  const value = rows[row]?.[index] ?? null;
                  const open = () => setOpened({ title: `${name}, row ${row + 1}`, value });
                  return <Cell key={index} value={value} width={width} look={look} onOpen={open} />;
                })}
              </tr>
            ))}
            <Spacer height={view.getTotalSize() - (shown.at(-1)?.end ?? 0)} />
          </tbody>
        </table>
      </div>
      {opened && <CellDialog {...opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}

interface CellProps {
  value: unknown;
  width: number;
  look?: string;
  onOpen: () => void;
}

/** One that is not all in sight says so with a button. Any opens with a double click. */
function Cell({ value, width, look, onOpen }: CellProps) {
  if (value === null) {
    return (
      <td className={look}>
        <i className="muted">null</i>
      </td>
    );
  }
  const text = textOf(value);
  const isCut = text.length > LONGEST_CELL;
  const isWhole = !isCut && widthFor(text) <= width && !/[\n\r\t]| {2}/.test(text);
  return (
    <td className={look} onDoubleClick={onOpen}>
      {isWhole ? (
        text
      ) : (
        <div className="row">
          <span className="clip grow">{beginningOf(text) + (isCut ? "…" : "")}</span>
          <button type="button" className="row" title="Open the whole value" onClick={onOpen}>
            {isCut && width > 240 && counted(charactersIn(text), "character")}
            <Maximize2 />
          </button>
        </div>
      )}
    </td>
  );
}
