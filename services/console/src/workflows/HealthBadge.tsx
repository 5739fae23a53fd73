import { CircleCheck, CircleX } from "lucide-react";
import { Link } from "wouter";
import type { Workflow } from "./useWorkflow";

const APPEARANCES = {
  healthy: [CircleCheck, "good", "Healthy"],
  failing: [CircleX, "bad", "Failing"],
} as const;

/** Leads to the run that decides it. */
export function HealthBadge({
  of,
  pill,
}: {
  of: Pick<Workflow, "health" | "health_run">;
  pill?: boolean;
}) {
  if (!of.health) return null;
  const [Icon, tone, word] = APPEARANCES[of.health];
  return (
    <Link
      className={pill ? "state pill" : "state"}
      data-tone={tone}
      href={`/runs/${of.health_run}`}
      title="By the run for its latest plan time. Open that run"
    >
      <Icon />
      {word}
    </Link>
  );
}
