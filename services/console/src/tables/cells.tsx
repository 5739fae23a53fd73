/** What the list of tables and a table's page both show. */
import type { TableSummary } from "../lineage/health";
import type { Column } from "../ui/Table";
import { Tag } from "../ui/Tag";

export function TableTags({ table }: { table: TableSummary }) {
  return (
    <>
      {table.view && <Tag>view</Tag>}
      {table.pattern && <Tag title="Each * stands for what only a run can tell">pattern</Tag>}
      {table.fresh === false && table.health === "failing" && <Tag tone="warn">stale</Tag>}
    </>
  );
}

export function rowsColumn<Row>(title: string, rows: (row: Row) => number | null): Column<Row> {
  const cell = (row: Row) => rows(row)?.toLocaleString("en") ?? <span className="muted">–</span>;
  return { title, width: 120, variant: "end", cell };
}
