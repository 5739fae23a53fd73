/** What stands beside a run: its cause, and whether it waits or is late. */
import {
  CalendarClock,
  GitMerge,
  History,
  type LucideIcon,
  Power,
  Radio,
  User,
  Workflow,
} from "lucide-react";
import type { Schemas } from "../api/client";
import { Tag } from "../ui/Tag";

type Run = Schemas["RunSummary"];

function causeOf(run: Run): [LucideIcon, string] {
  if (run.backfill) return [History, `backfill ${run.backfill}`];
  if (run.parent_run) return [Workflow, "another workflow"];
  if (run.cause === "schedule") return [CalendarClock, run.trigger ?? run.cause];
  if (run.cause === "event") return [Radio, run.trigger ?? run.cause];
  if (run.cause === "upstream") return [GitMerge, "upstream"];
  return [run.cause === "manual" ? User : Power, run.created_by];
}

/** What, or who, started a run. */
export function Cause({ run }: { run: Run }) {
  const [Icon, words] = causeOf(run);
  return (
    <span className="row muted" title={`Cause: ${run.cause}`}>
      <Icon />
      <span className="clip">{words}</span>
    </span>
  );
}

/** Marks a run in a list that is running, though none of its jobs is at work. */
export const WaitsTag = ({ run }: { run: Run }) =>
  run.state === "running" && run.reason && <Tag title={run.reason}>waits</Tag>;

export const LateTag = ({ run }: { run: Run }) => run.late_since && <Tag tone="warn">late</Tag>;
