/** What an operator can do with a replication slot: drop it, give up on it, or adopt it. */
import { ArchiveRestore, Ban, Trash2 } from "lucide-react";
import { useApi } from "../api/workspace";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { Menu } from "../ui/Menu";
import type { Slot } from "./slotTrouble";

export type SlotAction = { slot: Slot; action: "drop" | "forget" | "adopt" };

export function SlotMenu({ slot, open }: { slot: Slot; open: (chosen: SlotAction) => void }) {
  const isRestored = slot.status === "restored";
  const run = (action: SlotAction["action"]) => () => open({ slot, action });
  return (
    <Menu
      label={`Actions for the replication slot of ${slot.job}`}
      items={[
        isRestored && { label: "Adopt", icon: ArchiveRestore, run: run("adopt") },
        isRestored || slot.status === "dropping"
          ? { label: "Give up", icon: Ban, danger: true, run: run("forget") }
          : slot.status !== "dropped" && {
              label: "Drop",
              icon: Trash2,
              danger: true,
              run: run("drop"),
            },
      ]}
    />
  );
}

const VERBS = { drop: "Drop", forget: "Give up", adopt: "Adopt" };

export function SlotDialog({ slot, action, onClose }: SlotAction & { onClose: () => void }) {
  const api = useApi();
  const { name, job, connection } = slot;
  return (
    <ConfirmDialog
      title={`${action === "forget" ? "Give up on" : VERBS[action]} the replication slot of ${job}?`}
      verb={VERBS[action]}
      danger={action !== "adopt"}
      action={() =>
        api.POST(`/replication-slots/{name}/${action}` as "/replication-slots/{name}/drop", {
          params: { path: { name } },
        })
      }
      onClose={onClose}
    >
      {action === "drop" && (
        <p>
          It is dropped from {connection}, which frees the log that it holds back. A run that is
          reading it is cut off, and the job's next run copies every table anew.
        </p>
      )}
      {action === "adopt" && (
        <p>
          Do this only if the installation that was backed up is gone. The job then goes on from the
          position in its target.
        </p>
      )}
      {action === "forget" && (
        <>
          <p>
            Headrace forgets it, and leaves {connection} as it is. If it is still there and nothing
            reads it, it will fill that server's disk, until you run this there:
          </p>
          <pre className="statements">
            {`SELECT pg_drop_replication_slot('${name}');\nDROP PUBLICATION ${name};`}
          </pre>
        </>
      )}
    </ConfirmDialog>
  );
}
