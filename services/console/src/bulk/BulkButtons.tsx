import { X } from "lucide-react";
import { type ComponentType, useState } from "react";
import { useCan } from "../api/workspace";
import { Button } from "../ui/Button";
import { hasFilter, type Verb } from "./items";
import type { RowSelection } from "./useRowSelection";

/** What the dialog of an action is given. `target` says which rows it is for. */
export interface BulkRequest<V> {
  verb: V;
  target: object;
  onDone: () => void;
  onClose: () => void;
}

interface Props<V> {
  verbs: V[];
  filter: object;
  selection: RowSelection;
  /** The request's key for the selected rows. */
  idsKey: "ids" | "names";
  dialog: ComponentType<BulkRequest<V>>;
}

/** They are for the selected rows or, with none selected, for all that match the filter. */
export function BulkButtons<V extends Verb>(props: Props<V>) {
  const { verbs, filter, selection, idsKey, dialog: ActionDialog } = props;
  const [request, setRequest] = useState<{ verb: V; target: object }>();
  const target = selection.ids.length ? { [idsKey]: selection.ids } : filter;
  const chosen = hasFilter(target);
  if (!useCan("operator")) return null;
  return (
    <>
      {selection.ids.length ? (
        <Button kind="quiet" icon={X} title="Untick them" onClick={selection.clear}>
          {selection.ids.length} ticked
        </Button>
      ) : (
        <span className="muted">{chosen ? "All that match" : "Tick or filter some"}</span>
      )}
      {verbs.map((verb) => (
        <Button key={verb} disabled={!chosen} onClick={() => setRequest({ verb, target })}>
          {verb}…
        </Button>
      ))}
      {request && (
        <ActionDialog {...request} onDone={selection.clear} onClose={() => setRequest(undefined)} />
      )}
    </>
  );
}
