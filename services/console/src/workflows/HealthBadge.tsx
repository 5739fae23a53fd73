import { CircleCheck, CircleX } from "lucide-react";
import { Link } from "wouter";
import type { Workflow } from "./workflow";

const LOOKS = {
  healthy: [CircleCheck, "good", "Healthy", "succeeded"],
  failing: [CircleX, "bad", "Failing", "failed"],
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
  const [Icon, tone, word, result] = LOOKS[of.health];
  return (
    <Link
      className={pill ? "state pill" : "state"}
      data-tone={tone}
      href={`/runs/${of.health_run}`}
      title={`The latest plan time with a result has ${result}. Open its run`}
    >
      <Icon />
      {word}
    </Link>
  );
}
