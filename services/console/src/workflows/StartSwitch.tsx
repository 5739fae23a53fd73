import { useState } from "react";
import { useAction } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { toast } from "../browser/toast";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import type { Workflow } from "./useWorkflow";

/** Turns a workflow's schedules and events, or its continuous run, on and off. */
export function StartSwitch({ name, started, mode }: Pick<Workflow, "name" | "started" | "mode">) {
  const api = useApi();
  const [confirming, setConfirming] = useState(false);
  async function turn() {
    const path = started ? "/workflows/{name}/stop" : "/workflows/{name}/start";
    await api.POST(path, { params: { path: { name } } });
    toast(`${started ? "Stopped" : "Started"} ${name}`);
  }
  const change = useAction(turn);
  return (
    <>
      <button
        type="button"
        className="switch"
        role="switch"
        aria-checked={started}
        aria-label={`${name} is started`}
        title={started ? "Started" : "Stopped"}
        disabled={!useCan("operator")}
        onClick={() => (started && mode === "continuous" ? setConfirming(true) : change.mutate())}
      />
      {confirming && (
        <ConfirmDialog
          title={`Stop ${name}?`}
          verb="Stop"
          danger
          action={turn}
          onClose={() => setConfirming(false)}
        >
          <p>It is continuous, so its run is cancelled.</p>
        </ConfirmDialog>
      )}
    </>
  );
}
