import { ListChecks } from "lucide-react";
import { editorHref } from "../api/hrefs";
import { POLL_INTERVAL, useGet } from "../api/queries";
import { useCan } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { healthOf } from "../lineage/health";
import { TableHealth } from "../lineage/TableHealth";
import { LinkButton } from "../ui/Button";
import { Pending } from "../ui/EmptyState";
import { ErrorBox } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { TableTags } from "./cells";
import { TableColumns } from "./TableColumns";
import { TableChecks, TableUpdates } from "./TableHistory";
import { TableLineage } from "./TableLineage";
import { TableOverview } from "./TableOverview";
import "./tables.css";

const TABS = {
  overview: "Overview",
  lineage: "Lineage",
  columns: "Columns",
  updates: "Updates",
  checks: "Checks",
};

export default function TablePage({ id }: { id: string }) {
  const live = { refetchInterval: POLL_INTERVAL };
  const { data: table, error } = useGet("/table", { query: { id } }, live);
  const [asked, setTab] = useParam<keyof typeof TABS>("tab", "overview");
  const canEdit = useCan("editor");
  const crumbs: [string, string][] = [["Tables", "/tables"]];
  if (!table) {
    return (
      <Page title={id} crumbs={crumbs}>
        <Pending error={error} />
      </Page>
    );
  }
  const isTable = table.kind === "table" && !table.pattern;
  const tabs = { ...TABS, checks: isTable && TABS.checks };
  const tab = tabs[asked] ? asked : "overview";
  const [declared] = table.declarations;
  const own = new URLSearchParams({ connection: table.connection ?? "", table: table.name });
  return (
    <Page
      title={table.id}
      crumbs={crumbs}
      badges={
        <>
          <TableHealth health={healthOf(table)} variant="pill" />
          <TableTags table={table} />
        </>
      }
      actions={
        isTable &&
        (declared || canEdit) && (
          <LinkButton
            icon={ListChecks}
            href={declared ? editorHref("Table", declared) : `/new-table?${own}`}
          >
            {declared ? "Checks and freshness" : "Add checks or freshness"}
          </LinkButton>
        )
      }
      toolbar={<Tabs label="Views of the table" tabs={tabs} value={tab} onChange={setTab} />}
      padded={tab === "overview"}
    >
      <ErrorBox error={error} />
      {tab === "overview" && <TableOverview table={table} />}
      {tab === "lineage" && <TableLineage table={table} />}
      {tab === "columns" && <TableColumns table={table} />}
      {tab === "updates" && <TableUpdates id={table.id} />}
      {tab === "checks" && <TableChecks id={table.id} />}
    </Page>
  );
}
