/** A table of data: sortable, and smooth at any length. It fills the flex column that it stands in. */
import { ArrowDown, ArrowUp, Maximize2 } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { Schemas } from "../api/client";
import { displayText, pluralize } from "../format/text";
import { Spacer } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { useVirtualRows } from "../ui/useVirtualRows";
import { CellDialog } from "./CellDialog";
import { ColumnResizer } from "./ColumnResizer";
import { charactersIn, isNumeric, sortRows, widthFor } from "./cells";
import "./output.css";

const ROW = 28;
/** More characters than the widest column shows. */
const LONGEST_CELL = 600;

const beginningOf = (value: unknown) => displayText(value ?? null).slice(0, LONGEST_CELL);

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

  const rows = useMemo(() => {
    const type = order && table.columns[order.column]?.type;
    return order ? sortRows(table.rows, order.column, type ?? "", order.direction) : table.rows;
  }, [table, order]);
  const fallback = useMemo(
    () => table.columns.map((_, index) => Math.min(fittingWidth(table, index, 200), 440)),
    [table],
  );
  const columns = table.columns.map(({ name, type }, index) => ({
    name,
    type,
    index,
    width: widths[index] ?? fallback[index] ?? 0,
    variant: isNumeric(type) ? "end" : undefined,
  }));
  const { scroller, shown, above, below } = useVirtualRows(rows.length, ROW, 15);

  function sortBy(column: number) {
    if (order?.column !== column) setOrder({ column, direction: 1 });
    else setOrder(order.direction === 1 ? { column, direction: -1 } : undefined);
  }
  return (
    <div className="output">
      <div className="output-bar wrap">
        <span className="muted">{pluralize(table.total_rows ?? rows.length, "row")}</span>
        {table.truncated && (
          <Tag tone="warn">
            {table.total_rows
              ? `a preview of the first ${rows.length.toLocaleString("en")}: downloads have all`
              : "only the first: the query returned more"}
          </Tag>
        )}
        {table.masked && <Tag>secrets are masked</Tag>}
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
              {columns.map(({ name, type, index, width, variant }) => {
                const direction = order?.column === index ? order.direction : undefined;
                return (
                  <th
                    key={index}
                    className={variant}
                    style={{ width }}
                    aria-sort={direction && (direction === 1 ? "ascending" : "descending")}
                  >
                    <button type="button" onClick={() => sortBy(index)}>
                      {name} {direction && (direction === 1 ? <ArrowUp /> : <ArrowDown />)}
                      <small>{type}</small>
                    </button>
                    <ColumnResizer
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
            <Spacer height={above} />
            {shown.map(({ index: row }) => (
              <tr key={row} aria-rowindex={row + 2} style={{ height: ROW }}>
                {columns.map(({ name, index, width, variant }) => {
                  const value = rows[row]?.[index] ?? null;
                  const open = () => setOpened({ title: `${name}, row ${row + 1}`, value });
                  return (
                    <Cell key={index} value={value} width={width} variant={variant} onOpen={open} />
                  );
                })}
              </tr>
            ))}
            <Spacer height={below} />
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
  variant?: string;
  onOpen: () => void;
}

/** One that is not all in sight says so with a button. Any opens with a double click. */
function Cell({ value, width, variant, onOpen }: CellProps) {
  if (value === null) {
    return (
      <td className={variant}>
        <i className="muted">null</i>
      </td>
    );
  }
  const text = displayText(value);
  const isCut = text.length > LONGEST_CELL;
  const isWhole = !isCut && widthFor(text) <= width && !/[\n\r\t]| {2}/.test(text);
  return (
    <td className={variant} onDoubleClick={onOpen}>
      {isWhole ? (
        text
      ) : (
        <div className="row">
          <span className="clip grow">{beginningOf(text) + (isCut ? "…" : "")}</span>
          <button type="button" className="row" title="Open the whole value" onClick={onOpen}>
            {isCut && width > 240 && pluralize(charactersIn(text), "character")}
            <Maximize2 />
          </button>
        </div>
      )}
    </td>
  );
}
