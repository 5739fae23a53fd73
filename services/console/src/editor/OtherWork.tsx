/** Offers the unsaved work that other tabs have, or have left, on the same definition. */
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import type { Editing } from "./editing";

export function OtherWork({ editing: { keeping, dirty, readOnly } }: { editing: Editing }) {
  return (readOnly ? [] : keeping.others).map((other) => (
    <Notice key={other.id}>
      <div className="row wrap">
        <span className="grow">
          You have other unsaved work on this, from another tab (
          <Time at={new Date(other.time).toISOString()} />
          ).{dirty && " Both are kept."}
        </span>
        <Button className="small" onClick={() => keeping.switchTo(other)}>
          Open it here
        </Button>
      </div>
    </Notice>
  ));
}
