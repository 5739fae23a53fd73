/** Says whose changes the page has taken in, and whose it will at the next save. */
import { X } from "lucide-react";
import { setParams } from "../ui/address";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Authors } from "./Authors";
import type { Editing } from "./editing";
import { placesInWords } from "./model/places";

export function OthersChanges({ editing }: { editing: Editing }) {
  const { takenIn, ahead } = editing;
  return (
    <>
      {takenIn && (
        <Notice tone={takenIn.isDraftLost ? "warn" : "busy"}>
          <div className="row taken-in">
            <span className="grow" role="status">
              Took in changes to {placesInWords(takenIn.places)}, by{" "}
              <Authors of={takenIn.authors} elsewhere />.
              {takenIn.isDraftLost && " The draft that was here before was discarded or replaced."}
            </span>
            {takenIn.isDraftLost && (
              <Button className="small" onClick={() => setParams({ drafts: 1 })}>
                Earlier drafts
              </Button>
            )}
            {takenIn.yielded && (
              <Button className="small" onClick={editing.putMineBack}>
                Put mine back
              </Button>
            )}
            <Button
              className="small"
              kind="quiet"
              icon={X}
              label="Dismiss"
              onClick={editing.dismiss}
            />
          </div>
        </Notice>
      )}
      {ahead && (
        <Notice>
          Newer changes were saved by <Authors of={ahead} elsewhere />. Saving merges them with
          yours.
        </Notice>
      )}
    </>
  );
}
