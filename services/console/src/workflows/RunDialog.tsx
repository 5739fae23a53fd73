import { useState } from "react";
import { useLocation } from "wouter";
import { body } from "../api/client";
import { useApi } from "../api/workspace";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { ErrorBox } from "../ui/Notice";
import { ParamFields } from "./ParamFields";
import { PlanTimeField } from "./PlanTimeField";
import { useWorkflow } from "./useWorkflow";

/** Asks for a run's input, starts the newest version and goes to the run. */
export function RunDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const api = useApi();
  const [, navigate] = useLocation();
  const { data: workflow, error } = useWorkflow(name);
  const [params, setParams] = useState<Record<string, string>>({});
  const [planTime, setPlanTime] = useState("");
  async function start() {
    const request = { params: { path: { name } }, body: { params, plan_time: planTime || null } };
    navigate(`/runs/${(await body(api.POST("/workflows/{name}/runs", request))).id}`);
  }
  if (!workflow && !error) return null; // so that the first field is there to take the focus
  return (
    <ConfirmDialog title={`Run ${name}`} verb="Run" action={start} onClose={onClose}>
      <ErrorBox error={error} />
      <ParamFields params={workflow?.params} values={params} onChange={setParams} />
      <PlanTimeField value={planTime} onChange={setPlanTime} zone={workflow?.run_timezone} />
    </ConfirmDialog>
  );
}
