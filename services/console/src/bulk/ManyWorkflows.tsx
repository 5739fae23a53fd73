import { useState } from "react";
import { body } from "../api/client";
import { useApi } from "../api/workspace";
import { Field } from "../ui/Field";
import { BulkButtons } from "./BulkButtons";
import { BulkDialog } from "./BulkDialog";
import type { Ticks } from "./useTicks";

interface Props {
  filter: { search?: string; tag?: string[] };
  ticks: Ticks;
}

/** Stops or starts the workflows that are ticked, or all that match. */
export function ManyWorkflows({ filter, ticks }: Props) {
  const [asked, setAsked] = useState<{ verb: "Start" | "Stop"; which: object }>();
  const which = ticks.ids.length ? { names: ticks.ids } : filter;
  return (
    <>
      <BulkButtons
        verbs={["Stop", "Start"]}
        filter={filter}
        ticks={ticks}
        onPress={(verb) => setAsked({ verb, which })}
      />
      {asked && <Switching {...asked} onDone={ticks.clear} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function Switching({
  which,
  ...dialog
}: {
  verb: "Start" | "Stop";
  which: object;
  onDone: () => void;
  onClose: () => void;
}) {
  const api = useApi();
  const [note, setNote] = useState("");
  const action = dialog.verb === "Stop" ? "stop" : "start";
  const choice = { ...which, action } as const;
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
          <Field label="Why" hint="Whoever starts them again sees this.">
            <input value={note} maxLength={1000} onChange={({ target }) => setNote(target.value)} />
          </Field>
        </>
      ) : (
        <p className="muted">
          They do not catch up on what they missed. Untick any that should stay stopped.
        </p>
      )}
    </BulkDialog>
  );
}
