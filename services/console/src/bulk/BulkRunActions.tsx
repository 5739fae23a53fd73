import { useState } from "react";
import { body, type Schemas } from "../api/client";
import { useApi } from "../api/workspace";
import { Field } from "../ui/Field";
import { StateBadge } from "../ui/StateBadge";
import { PlanTime } from "../ui/Time";
import { BulkButtons, type BulkRequest } from "./BulkButtons";
import { BulkDialog } from "./BulkDialog";
import type { RowSelection } from "./useRowSelection";

type Settings = Required<Omit<Schemas["RerunMany"], "items">>;

/** Cancels or reruns the runs that are selected, or all that match. */
export function BulkRunActions(props: { filter: object; selection: RowSelection }) {
  return <BulkButtons {...props} verbs={["Cancel", "Rerun"]} idsKey="ids" dialog={BulkRunDialog} />;
}

function BulkRunDialog({ target, ...dialog }: BulkRequest<"Cancel" | "Rerun">) {
  const api = useApi();
  const [settings, setSettings] = useState<Settings>({ jobs: "failed", version: "same" });
  const action = dialog.verb === "Cancel" ? "cancel" : "rerun";
  const choice = { ...target, ...settings, action } as const;
  const select = (key: keyof Settings, options: Record<string, string>) => (
    <select
      value={settings[key]}
      onChange={(event) => setSettings({ ...settings, [key]: event.target.value })}
    >
      {Object.entries(options).map(([value, words]) => (
        <option key={value} value={value}>
          {words}
        </option>
      ))}
    </select>
  );
  return (
    <BulkDialog
      {...dialog}
      noun="run"
      choice={choice}
      preview={() => body(api.POST("/preview/runs", { body: choice }))}
      act={(items) =>
        action === "cancel"
          ? body(api.POST("/bulk/cancel", { body: { items } }))
          : body(api.POST("/bulk/rerun", { body: { items, ...settings } }))
      }
      describe={(run) => (
        <span className="row wrap">
          <StateBadge state={run.state} variant="icon" />
          <strong>{run.workflow}</strong>
          <span className="muted">
            for <PlanTime of={run} />
          </span>
        </span>
      )}
    >
      {action === "cancel" ? (
        <p className="muted">Their running jobs are stopped, and those that wait are dropped.</p>
      ) : (
        <>
          <Field label="Jobs">
            {select("jobs", { failed: "What did not succeed, and what follows", all: "Every job" })}
          </Field>
          <Field label="Version">
            {select("version", { same: "As each ran", latest: "The newest, with its scripts" })}
          </Field>
        </>
      )}
    </BulkDialog>
  );
}
