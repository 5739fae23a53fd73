/** The keys of a stored workflow that these pages read. The API gives definitions untyped. */
import { LIVE, useGet } from "../api/queries";
import type { GraphJob } from "../graph/JobGraph";

export interface Parameter {
  value?: string;
  choices?: string[];
  constant?: boolean;
  masked?: boolean;
  description?: string;
}

export interface Workflow {
  name: string;
  description?: string;
  owner: string;
  tags?: string[];
  mode?: "batch" | "continuous";
  /** That of its runs' dates, in which its plan times are shown and typed. */
  run_timezone: string;
  params?: Record<string, Parameter>;
  events?: { type: string }[];
  jobs: GraphJob[];
  version: number | null;
  has_draft: boolean;
  draft: { authors: { name: string }[] } | null;
  started: boolean;
  health: "healthy" | "failing" | null;
  health_run: string | null;
  stopped_by: string | null;
  next_run_at: string | null;
  schedules_in_words: Record<string, string>;
}

export const useWorkflow = (name: string) =>
  useGet(
    "/workflows/{name}",
    { path: { name } },
    { select: (shown) => shown as unknown as Workflow, refetchInterval: 3 * LIVE },
  );
