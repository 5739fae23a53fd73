import type { Schemas } from "../api/client";

/** Marks a run in a list that is running, though none of its jobs is at work. */
export const WaitsTag = ({ run }: { run: Schemas["RunSummary"] }) =>
  run.state === "running" &&
  run.reason && (
    <span className="tag" title={run.reason}>
      waits
    </span>
  );
