import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { body, type Schemas } from "../api/client";
import { useApi } from "../api/workspace";
import { setParams } from "../browser/searchParams";
import { pluralize } from "../format/text";
import { formatTime, wallClock } from "../format/time";
import { Checkbox } from "../ui/Checkbox";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Field, TextField } from "../ui/Field";
import { ErrorBox } from "../ui/Notice";
import { ParamFields } from "./ParamFields";
import type { Workflow } from "./useWorkflow";

type Request = Schemas["BackfillRequest"];

const LISTED = 60;

/** Shows the plan times that a backfill would run before it starts one. */
export function BackfillDialog({ workflow, onClose }: { workflow: Workflow; onClose: () => void }) {
  const api = useApi();
  const [request, setRequest] = useState<Request>({ from: "", to: "", existing: "skip" });
  const change = (changes: Partial<Request>) => setRequest({ ...request, ...changes });
  const send = (dry_run: boolean, signal?: AbortSignal) =>
    body(
      api.POST("/workflows/{name}/backfills", {
        params: { path: { name: workflow.name } },
        body: { ...request, dry_run },
        signal,
      }),
    );
  const { data: planned, error } = useQuery({
    queryKey: ["backfill", workflow.name, request],
    queryFn: ({ signal }) => send(true, signal),
    enabled: !!request.from && !!request.to,
    gcTime: 0,
  });
  return (
    <ConfirmDialog
      title={`Backfill ${workflow.name}`}
      verb={planned?.total ? `Start ${pluralize(planned.total, "run")}` : "Start"}
      disabled={!planned?.total}
      action={() => send(false).then(() => setParams({ tab: "backfills" }))}
      onClose={onClose}
    >
      <div className="pair">
        <TextField
          label="From"
          hint={`In ${workflow.run_timezone}.`}
          type="datetime-local"
          value={request.from}
          onChange={(text) => change({ from: text })}
        />
        <TextField
          label="To"
          hint="Both ends are included."
          type="datetime-local"
          value={request.to}
          onChange={(text) => change({ to: text })}
        />
        <Field label="Plan times to run">
          <select
            value={request.existing}
            onChange={(event) => change({ existing: event.target.value as Request["existing"] })}
          >
            <option value="skip">Those that never ran</option>
            <option value="failed">Those that failed or were cancelled</option>
            <option value="all">All of them</option>
          </select>
        </Field>
        <Field label="Runs at once">
          <input
            type="number"
            min={1}
            placeholder="the workflow's limit"
            value={request.max_active_runs ?? ""}
            onChange={(event) => change({ max_active_runs: event.target.valueAsNumber || null })}
          />
        </Field>
      </div>
      <Checkbox checked={!!request.downstream} onChange={(downstream) => change({ downstream })}>
        Also run the workflows downstream, period by period
      </Checkbox>
      <ParamFields
        params={workflow.params}
        values={request.params ?? {}}
        onChange={(params) => change({ params })}
      />
      <ErrorBox error={error} />
      {planned && (
        <div className="stack" role="status">
          <strong>
            {pluralize(planned.total, "run")}, {planned.max_active_runs} at a time
            {planned.skipped.length > 0 && `; ${planned.skipped.length} left out`}
          </strong>
          {request.downstream && <Dependants planned={planned} />}
          {planned.future_from && (
            <p>
              The plan times from {formatTime(planned.future_from, planned.timezone)} on are left
              out: they are still to come.
            </p>
          )}
          <div className="row wrap">
            {planned.plan_times.slice(0, LISTED).map((time) => (
              <time key={time} className="tag" title={formatTime(time, planned.timezone)}>
                {wallClock(time, planned.timezone)}
              </time>
            ))}
            {planned.plan_times.length > LISTED && (
              <span className="muted">and {planned.plan_times.length - LISTED} more</span>
            )}
            {planned.total > 0 && <span className="muted">in {planned.timezone}</span>}
          </div>
        </div>
      )}
    </ConfirmDialog>
  );
}

function Dependants({ planned }: { planned: Schemas["Planned"] }) {
  const { downstream, runs_by_workflow: runs, stopped_dependants: stopped } = planned;
  const counts = Object.entries(runs).map(([name, count]) => `${count} of ${name}`);
  return (
    <p>
      {downstream.length ? `${counts.join(", ")}.` : "No started workflow follows it."}
      {stopped.length > 0 && ` Stopped, and so left out: ${stopped.join(", ")}.`}
    </p>
  );
}
