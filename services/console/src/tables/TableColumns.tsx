/** A table's columns, each with the columns that it is made from and goes into. */
import { Columns3 } from "lucide-react";
import { useMemo } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { tableHref } from "../api/hrefs";
import { useGet } from "../api/queries";
import { Several } from "../lineage/links";
import { EmptyState } from "../ui/EmptyState";
import { type Column, Table } from "../ui/Table";
import { type ColumnName, linkedColumns } from "./columnLineage";

const traceHref = ({ table, column }: ColumnName) => tableHref(table, { tab: "lineage", column });

const link = (other: ColumnName) => (
  <Link href={traceHref(other)}>
    <span className="muted">{other.table}.</span>
    {other.column}
  </Link>
);

export function TableColumns({ table }: { table: Schemas["TableDetail"] }) {
  const { id } = table;
  const { data, error } = useGet("/lineage", { query: { table: id, depth: 1, limit: 5000 } });
  const columns = useMemo(() => {
    function linked(title: string, far: "from" | "to"): Column<Schemas["TableColumn"]> {
      const found = linkedColumns(data?.edges ?? [], id, far);
      const cell = ({ name }: { name: string }) => {
        const others = found.get(name.toLowerCase());
        if (others) return <Several of={others} most={3} show={link} />;
        return <span className="muted">None known</span>;
      };
      return { title, variant: "wraps", cell };
    }
    const own: Column<Schemas["TableColumn"]>[] = [
      {
        title: "Column",
        width: "20%",
        cell: ({ name }) => (
          <Link href={traceHref({ table: id, column: name })} title={`Trace ${name}`}>
            <strong>{name}</strong>
          </Link>
        ),
      },
      { title: "Type", width: "16%", cell: ({ type }) => <code title={type ?? ""}>{type}</code> },
    ];
    return [...own, linked("Made from", "from"), linked("Goes into", "to")];
  }, [data, id]);
  return (
    <Table
      label="Columns"
      list={{ items: data && table.columns, error }}
      columns={columns}
      rowKey={({ name }) => name}
      empty={
        <EmptyState icon={Columns3} title="Its columns are not known yet">
          A run that reads or writes it reports them.
        </EmptyState>
      }
    />
  );
}
