import { useParams } from "wouter";
import { AlertTable } from "../activity/AlertsPage";
import { BackfillTable } from "../activity/BackfillsPage";
import { useCan } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { RunTable } from "../runs/RunTable";
import { Pending } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { DraftTag, Tag } from "../ui/Tag";
import { HealthBadge } from "./HealthBadge";
import { LoadedFiles, onceJobsOf } from "./LoadedFiles";
import { Ticks } from "./Ticks";
import { useWorkflow } from "./useWorkflow";
import { Versions } from "./Versions";
import { Watermarks } from "./Watermarks";
import { WorkflowActions } from "./WorkflowActions";
import { WorkflowOverview } from "./WorkflowOverview";
import "./workflows.css";

const TABS = {
  overview: "Overview",
  runs: "Runs",
  ticks: "Ticks",
  versions: "Versions",
  backfills: "Backfills",
  watermarks: "Watermarks",
  files: "Loaded files",
  alerts: "Alerts",
};

export default function WorkflowPage() {
  const { name } = useParams<{ name: string }>();
  const { data: workflow, error } = useWorkflow(name);
  const [asked, setTab] = useParam<keyof typeof TABS>("tab", "overview");
  const canOperate = useCan("operator");
  const place = { title: name, crumbs: [["Workflows", "/workflows"]] as [string, string][] };
  if (!workflow) {
    return (
      <Page {...place}>
        <Pending error={error} />
      </Page>
    );
  }
  const once = canOperate ? onceJobsOf(workflow) : [];
  const tabs = { ...TABS, files: once.length > 0 && TABS.files };
  const tab = tabs[asked] ? asked : "overview";
  return (
    <Page
      {...place}
      badges={
        <>
          <HealthBadge of={workflow} pill />
          {workflow.project && <Tag>Project {workflow.project}</Tag>}
          {workflow.has_draft && <DraftTag />}
        </>
      }
      actions={<WorkflowActions workflow={workflow} />}
      toolbar={<Tabs label="Views of the workflow" tabs={tabs} value={tab} onChange={setTab} />}
      padded={tab === "overview"}
    >
      {tab === "overview" && <WorkflowOverview workflow={workflow} />}
      {tab === "runs" && <RunTable workflow={name} />}
      {tab === "ticks" && <Ticks name={name} zone={workflow.run_timezone} />}
      {tab === "versions" && <Versions plural="workflows" name={name} project={workflow.project} />}
      {tab === "backfills" && <BackfillTable workflow={name} />}
      {tab === "watermarks" && <Watermarks name={name} />}
      {tab === "files" && <LoadedFiles jobs={once} />}
      {tab === "alerts" && <AlertTable workflow={name} />}
    </Page>
  );
}
