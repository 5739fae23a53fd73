import { X } from "lucide-react";
import { useCan } from "../api/workspace";
import { Button } from "../ui/Button";
import { narrows, type Verb } from "./choice";
import type { Ticks } from "./useTicks";

interface Props<V> {
  verbs: V[];
  filter: object;
  ticks: Ticks;
  onPress: (verb: V) => void;
}

/** They are for the ticked rows or, with none ticked, for all that match the filter. */
export function BulkButtons<V extends Verb>({ verbs, filter, ticks, onPress }: Props<V>) {
  const chosen = ticks.ids.length > 0 || narrows(filter);
  if (!useCan("operator")) return null;
  return (
    <>
      {ticks.ids.length ? (
        <Button kind="quiet" icon={X} title="Untick them" onClick={ticks.clear}>
          {ticks.ids.length} ticked
        </Button>
      ) : (
        <span className="muted">{chosen ? "All that match" : "Tick or filter some"}</span>
      )}
      {verbs.map((verb) => (
        <Button key={verb} disabled={!chosen} onClick={() => onPress(verb)}>
          {verb}…
        </Button>
      ))}
    </>
  );
}
