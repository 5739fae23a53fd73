/** Someone else has changed the same places. Shows both sides, to choose from or to combine. */
import { useMemo, useRef } from "react";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { MergeEditor } from "../code/MergeEditor";
import { describePaths } from "../model/changedPaths";
import { writeYaml } from "../model/yaml";
import { hasDrafts } from "../state/definitionStore";
import type { ConflictSides, PendingConflict } from "../state/session";
import type { EditorState } from "../state/useEditor";
import { Authors } from "./Authors";

export function ConflictDialog({ editor: { conflict, kind } }: { editor: EditorState }) {
  if (!conflict) return null;
  const { sides, refusal, answer } = conflict;
  if (sides) return <SidesDialog {...{ sides, answer, kind }} />;
  return (
    <Dialog
      title="It was deleted while you were editing"
      onClose={() => answer(undefined)}
      submit={{ label: "Keep mine", run: () => answer("mine") }}
    >
      {refusal && <p>{refusal}.</p>}
      <p>Your work is still here. Keeping it creates the {kind.toLowerCase()} again.</p>
    </Dialog>
  );
}

function SidesDialog({
  sides,
  answer,
  kind,
}: PendingConflict & { sides: ConflictSides; kind: string }) {
  const left = useMemo(() => writeYaml(sides.theirs), [sides]);
  const right = useMemo(() => writeYaml(sides.mine), [sides]);
  const combined = useRef<string>(undefined);
  const keepMine = () =>
    answer(combined.current === undefined ? "mine" : { yaml: combined.current });
  return (
    <Dialog
      wide
      title="Two changes to the same place"
      onClose={() => answer(undefined)}
      submit={{ label: "Keep mine", run: keepMine }}
    >
      <p>
        Your changes to {describePaths(sides.places)} conflict with those saved by{" "}
        <Authors of={sides.authors} elsewhere />.
      </p>
      <p className="muted">
        All other changes are merged, whichever you choose. An arrow brings one of theirs over to
        your side, which you can also edit.
        {kind !== "Workspace" &&
          ` What you replace stays among the ${hasDrafts(kind) ? "earlier drafts or " : ""}versions.`}
      </p>
      <div className="sides">
        <div className="row">
          <strong>Theirs</strong>
          <Button className="small" onClick={() => answer("theirs")}>
            Use theirs
          </Button>
        </div>
        <strong>Mine</strong>
      </div>
      <MergeEditor
        theirs={left}
        mine={right}
        onChange={(text) => {
          combined.current = text;
        }}
      />
    </Dialog>
  );
}
