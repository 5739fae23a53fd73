/** The tables that jobs read and write or, with `?id=`, one of them. */
import { Table2, X } from "lucide-react";
import { lazy } from "react";
import { Link } from "wouter";
import { tableHref } from "../api/hrefs";
import { useList } from "../api/queries";
import { useParam } from "../browser/searchParams";
import { healthOf, type TableSummary } from "../lineage/health";
import { JobLink } from "../lineage/links";
import { TableHealth } from "../lineage/TableHealth";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table, timeColumn } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { useSearch } from "../ui/useSearch";
import { rowsColumn, TableTags } from "./cells";

const TablePage = lazy(() => import("./TablePage")); // it brings the graph

const KINDS = { table: "Tables", file: "Files", api: "APIs" };

const COLUMNS: Column<TableSummary>[] = [
  {
    title: "Name",
    cell: (table) => (
      <span className="row">
        <Link className="clip" href={tableHref(table.id)} title={table.id}>
          <strong>{table.id}</strong>
        </Link>
        <TableTags table={table} />
      </span>
    ),
  },
  { title: "Health", width: 120, cell: (table) => <TableHealth health={healthOf(table)} /> },
  {
    title: "Written by",
    width: "30%",
    variant: "minor",
    cell: ({ writers: [first, ...others] }) =>
      first ? (
        <>
          <JobLink {...first} />
          {others.length > 0 && <span className="muted"> and {others.length} more</span>}
        </>
      ) : (
        <span className="muted">No known job</span>
      ),
  },
  rowsColumn("Rows written", (table) => table.rows),
  timeColumn("Last update", (table) => table.updated_at),
];

export default function TablesPage() {
  const [id] = useParam("id");
  return id ? <TablePage key={id} id={id} /> : <TableList />;
}

function TableList() {
  const { search, box, nothing } = useSearch("Search tables");
  const [kind, setKind] = useParam<keyof typeof KINDS>("kind", "table");
  const [workflow, setWorkflow] = useParam("workflow");
  const query = { search, kind, workflow: workflow || undefined };
  const list = useList("/tables", { query }, { live: true });
  return (
    <Page
      title="Tables"
      toolbar={
        <>
          {box}
          <Tabs label="Kinds" tabs={KINDS} value={kind} onChange={setKind} />
          {workflow && (
            <Button icon={X} title="Show those of every workflow" onClick={() => setWorkflow("")}>
              Of {workflow}
            </Button>
          )}
        </>
      }
    >
      <Table
        label={KINDS[kind]}
        list={list}
        columns={COLUMNS}
        rowKey={({ id }) => id}
        href={({ id }) => tableHref(id)}
        empty={
          nothing ?? (
            <EmptyState icon={Table2} title="No job is known to read or write one">
              They are found in each workflow's loads and SQL, with nothing to declare.
            </EmptyState>
          )
        }
      />
    </Page>
  );
}
