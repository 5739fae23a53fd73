import { X } from "lucide-react";
import type { State } from "../api/client";
import { ManyRuns } from "../bulk/ManyRuns";
import { useTicks } from "../bulk/useTicks";
import { useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { useSearch } from "../ui/useSearch";
import { TagFilter } from "../workflows/TagFilter";
import { PeriodFilter } from "./PeriodFilter";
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
  const ticks = useTicks(filter);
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
    <Page title="Runs" toolbar={toolbar} actions={<ManyRuns filter={filter} ticks={ticks} />}>
      <RunTable {...filter} ticks={ticks} />
    </Page>
  );
}
