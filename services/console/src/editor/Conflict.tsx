/** Someone else has changed the same places. Shows both sides, to choose from or to combine. */
import { useMemo, useRef } from "react";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Authors } from "./Authors";
import { Merge } from "./code/Merge";
import type { Editing } from "./editing";
import { placesInWords } from "./model/places";
import { writeYaml } from "./model/yaml";
import type { Question, Versus } from "./session";
import { hasDrafts } from "./shelf";

export function Conflict({ editing: { question, kind } }: { editing: Editing }) {
  if (!question) return null;
  const { versus, refusal, answer } = question;
  if (versus) return <Sides {...{ versus, answer, kind }} />;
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

function Sides({ versus, answer, kind }: Question & { versus: Versus; kind: string }) {
  const left = useMemo(() => writeYaml(versus.theirs), [versus]);
  const right = useMemo(() => writeYaml(versus.mine), [versus]);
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
        Your changes to {placesInWords(versus.places)} conflict with those saved by{" "}
        <Authors of={versus.authors} elsewhere />.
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
      <Merge
        theirs={left}
        mine={right}
        onChange={(text) => {
          combined.current = text;
        }}
      />
    </Dialog>
  );
}
