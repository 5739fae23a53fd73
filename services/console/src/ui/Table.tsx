/** A list as a table. Of a long one only the rows in view are drawn, and its end loads more. */
import {
  type KeyboardEvent,
  type MouseEvent,
  memo,
  type ReactNode,
  useEffect,
  useEffectEvent,
} from "react";
import { useLocation } from "wouter";
import type { List } from "../api/queries";
import { Pending } from "./EmptyState";
import { ErrorBox } from "./Notice";
import { Time } from "./Time";
import { useVirtualRows } from "./useVirtualRows";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  width?: number | string;
  /** `end` aligns right; `wraps` may take several lines; `minor` goes in a narrow view. */
  variant?: "end" | "wraps" | "minor" | "end minor";
  /** The title is for screen readers only. */
  hideTitle?: boolean;
}

interface Props<Row> {
  label: string;
  /** What `useList` gave, or `{ items }`. */
  list: Partial<List<Row>>;
  columns: Column<Row>[];
  rowKey: (row: Row) => string | number;
  /** Where a click on the row leads. One of its cells should hold the same link, for the keyboard. */
  href?: (row: Row) => string | null;
  current?: (row: Row) => boolean;
  empty: ReactNode;
}

const STEPS: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

function step(event: KeyboardEvent<HTMLElement>) {
  const from = event.target as HTMLElement;
  const row = from.closest("tr");
  if (!STEPS[event.key] || !row || from.matches("input, select, textarea, [aria-haspopup]")) return;
  event.preventDefault();
  const next = STEPS[event.key] === 1 ? row.nextElementSibling : row.previousElementSibling;
  (next?.querySelector<HTMLElement>("a") ?? next?.querySelector("button"))?.focus();
}

export function Table<Row>(props: Props<Row>) {
  const { items, error } = props.list;
  if (!items) return <Pending error={error} />;
  return (
    <>
      <ErrorBox error={error} />
      {items.length ? <Rows {...props} rows={items} /> : props.empty}
    </>
  );
}

function Rows<Row>({
  label,
  list,
  rows,
  columns,
  rowKey,
  href,
  current,
}: Props<Row> & { rows: Row[] }) {
  const { scroller, view, shown, above, below } = useVirtualRows(rows.length, 40, 12);

  const nearEnd = (shown.at(-1)?.index ?? -1) >= rows.length - 10;
  useEffect(() => {
    if (nearEnd) list.more?.();
  }, [nearEnd, list.more]);

  const currentIndex = current ? rows.findIndex(current) : -1;
  const reveal = useEffectEvent(() => currentIndex > 0 && view.scrollToIndex(currentIndex));
  useEffect(() => void reveal(), []);

  return (
    <div className="table" ref={scroller} tabIndex={0}>
      <table aria-label={label} aria-rowcount={rows.length + 1} onKeyDown={step}>
        <thead>
          <tr>
            {columns.map(({ title, width, variant, hideTitle }) => (
              <th key={title} className={variant} style={{ width }}>
                {hideTitle ? <span className="unseen">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <Spacer height={above} />
          {shown.map(({ index }) => {
            const row = rows[index] as Row;
            return (
              <Line
                key={rowKey(row)}
                row={row}
                index={index}
                columns={columns}
                href={href?.(row)}
                isCurrent={current?.(row)}
                measure={view.measureElement}
              />
            );
          })}
          <Spacer height={below} />
        </tbody>
      </table>
    </div>
  );
}

interface LineProps<Row> {
  row: Row;
  index: number;
  columns: Column<Row>[];
  href?: string | null;
  isCurrent?: boolean;
  measure: (element: Element | null) => void;
}

// Memoised, so that scrolling draws only the rows that come into view.
const Line = memo(<Row,>({ row, index, columns, href, isCurrent, measure }: LineProps<Row>) => {
  const [, navigate] = useLocation();
  function open(event: MouseEvent<HTMLElement>) {
    const target = event.target as HTMLElement;
    const own = event.currentTarget.contains(target) && !target.closest("a, button, input, select");
    if (href && own && getSelection()?.isCollapsed) navigate(href);
  }
  return (
    <tr
      ref={measure}
      data-index={index}
      aria-rowindex={index + 2}
      aria-current={isCurrent}
      className={href ? "leads" : undefined}
      onClick={open}
    >
      {columns.map(({ title, cell, variant }) => (
        <td key={title} className={variant}>
          {cell(row)}
        </td>
      ))}
    </tr>
  );
}) as <Row>(props: LineProps<Row>) => ReactNode;

/** Takes the room of the rows that are not drawn. */
export function Spacer({ height }: { height: number }) {
  return height > 0 ? (
    <tr className="spacer">
      <td style={{ height }} />
    </tr>
  ) : null;
}

/** The last column, for a row's buttons or menu. */
export function actionsColumn<Row>(cell: Column<Row>["cell"], width = 60): Column<Row> {
  return { title: "Actions", hideTitle: true, width, cell };
}

/** How long ago something happened, or how soon it will. */
export function timeColumn<Row>(title: string, at: (row: Row) => string | null): Column<Row> {
  return { title, width: 110, variant: "end", cell: (row) => <Time at={at(row)} /> };
}
