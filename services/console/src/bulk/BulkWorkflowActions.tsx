import { useState } from "react";
import { body } from "../api/client";
import { useApi } from "../api/workspace";
import { TextField } from "../ui/Field";
import { BulkButtons, type BulkRequest } from "./BulkButtons";
import { BulkDialog } from "./BulkDialog";
import type { RowSelection } from "./useRowSelection";

interface Props {
  filter: { search?: string; tag?: string[] };
  selection: RowSelection;
}

/** Stops or starts the workflows that are selected, or all that match. */
export function BulkWorkflowActions(props: Props) {
  return (
    <BulkButtons {...props} verbs={["Stop", "Start"]} idsKey="names" dialog={BulkWorkflowDialog} />
  );
}

function BulkWorkflowDialog({ target, ...dialog }: BulkRequest<"Start" | "Stop">) {
  const api = useApi();
  const [note, setNote] = useState("");
  const action = dialog.verb === "Stop" ? "stop" : "start";
  const choice = { ...target, action } as const;
  return (
    <BulkDialog
      {...dialog}
      noun="workflow"
      choice={choice}
      preview={() => body(api.POST("/preview/workflows", { body: choice }))}
      act={(items) => body(api.POST(`/bulk/${action}`, { body: { items, note: note || null } }))}
      describe={({ id, stopped_by }) => (
        <span className="row wrap">
          <strong>{id}</strong>
          {stopped_by && <span className="muted">had been stopped by {stopped_by}</span>}
        </span>
      )}
    >
      {action === "stop" ? (
        <>
          <p className="muted">Their schedules and events start no more runs.</p>
          <TextField
            label="Why"
            hint="Whoever starts them again sees this."
            value={note}
            maxLength={1000}
            onChange={setNote}
          />
        </>
      ) : (
        <p className="muted">
          They do not catch up on what they missed. Untick any that should stay stopped.
        </p>
      )}
    </BulkDialog>
  );
}
