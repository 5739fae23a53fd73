import { X } from "lucide-react";
import type { State } from "../api/client";
import { useParam } from "../browser/searchParams";
import { BulkRunActions } from "../bulk/BulkRunActions";
import { useRowSelection } from "../bulk/useRowSelection";
import { PeriodFilter } from "../filters/PeriodFilter";
import { TagFilter } from "../filters/TagFilter";
import { Button } from "../ui/Button";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { useSearch } from "../ui/useSearch";
import { RunTable } from "./RunTable";

const STATES = {
  all: "All",
  failed: "Failed",
  running: "Running",
  waiting: "Waiting",
  succeeded: "Succeeded",
  cancelled: "Cancelled",
};

export default function RunsPage() {
  const [state, setState] = useParam<State | "all">("state", "all");
  const [workflow, setWorkflow] = useParam("workflow");
  const [backfill, setBackfill] = useParam("backfill");
  const [[tag], [since], [until]] = [useParam("tag"), useParam("since"), useParam("until")];
  const { search, box } = useSearch("Workflow or run id");
  const filter = {
    search: search.trim() || undefined,
    workflow: workflow || undefined,
    tag: tag ? [tag] : undefined,
    state: state === "all" ? undefined : state,
    backfill: Number(backfill) || undefined,
    since: since || undefined,
    until: until || undefined,
  };
  const selection = useRowSelection(filter);
  const toolbar = (
    <>
      <Tabs label="State" tabs={STATES} value={state} onChange={setState} />
      <span className="grow" />
      {workflow && (
        <Button icon={X} title="Remove this filter" onClick={() => setWorkflow("")}>
          {workflow}
        </Button>
      )}
      {backfill && (
        <Button icon={X} title="Remove this filter" onClick={() => setBackfill("")}>
          Backfill {backfill}
        </Button>
      )}
      <PeriodFilter hint="When a run ended or, while it has not, when it was made" />
      <TagFilter />
      {box}
    </>
  );
  return (
    <Page
      title="Runs"
      toolbar={toolbar}
      actions={<BulkRunActions filter={filter} selection={selection} />}
    >
      <RunTable {...filter} selection={selection} />
    </Page>
  );
}
