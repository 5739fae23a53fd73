import { X } from "lucide-react";
import type { State } from "../api/client";
import { useGet } from "../api/queries";
import { useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { SearchBox } from "../ui/Field";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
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
  const filter = {
    workflow: workflow || undefined,
    tag: tag ? [tag] : undefined,
    state: state === "all" ? undefined : state,
    backfill: Number(backfill) || undefined,
    since: since || undefined,
    until: until || undefined,
  };
  const names = useGet("/workflows", { query: { search: workflow, limit: 20 } }).data?.items ?? [];
  const toolbar = (
    <>
      <Tabs label="State" tabs={STATES} value={state} onChange={setState} />
      <span className="grow" />
      {backfill && (
        <Button icon={X} title="Remove this filter" onClick={() => setBackfill("")}>
          Backfill {backfill}
        </Button>
      )}
      <PeriodFilter hint="When a run ended or, while it has not, when it was made" />
      <TagFilter />
      <SearchBox
        label="A workflow's name"
        value={workflow}
        onChange={setWorkflow}
        suggestions={names.map(({ name }) => String(name))}
      />
    </>
  );
  return (
    <Page title="Runs" toolbar={toolbar}>
      <RunTable {...filter} />
    </Page>
  );
}
