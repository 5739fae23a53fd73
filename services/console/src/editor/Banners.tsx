/** What the user should know before going on with their work. */
import type { ReactNode } from "react";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { sentence } from "../ui/words";
import type { Editing } from "./editing";
import { OthersChanges } from "./OthersChanges";
import { OtherWork } from "./OtherWork";

/** More would push the form off the screen. The next ones show as these are mended. */
const SHOWN_NOTES = 3;

interface Props {
  editing: Editing;
  inYaml: boolean;
  onMend: () => void;
  children?: ReactNode;
}

export function Banners({ editing, inYaml, onMend, children }: Props) {
  const { kept, dirty, fault, keeping, leftOut, notes, problems, stored } = editing;
  const elsewhere = problems.filter(({ path }) => !path);
  return (
    <div className="banners">
      {children}
      <OthersChanges editing={editing} />
      <OtherWork editing={editing} />
      {kept && dirty && (
        <Notice tone="busy">
          <div className="row">
            <span className="grow">
              Your unsaved work is back.
              {leftOut.length > 0 &&
                ` The browser keeps no secrets, so type these again: ${leftOut.map(({ name }) => name).join(", ")}.`}
            </span>
            <Button className="small" onClick={editing.discard}>
              Discard it
            </Button>
          </div>
        </Notice>
      )}
      {keeping.isFull && (
        <Notice tone="warn">
          The browser has no room to keep this work. Save it before you leave.
        </Notice>
      )}
      {stored?.source && dirty && (
        <Notice>
          This was applied from {stored.source}. Change it there too, or the next apply will undo
          your change.
        </Notice>
      )}
      {fault && !inYaml && (
        <Notice tone="warn">
          <div className="row">
            <span className="grow">
              The YAML cannot be read, so this shows its last good state and cannot be edited.
            </span>
            <Button className="small" onClick={() => onMend()}>
              Mend the YAML
            </Button>
            <Button className="small" onClick={() => editing.change((value) => value)}>
              Go on from here
            </Button>
          </div>
        </Notice>
      )}
      {notes.length > 0 && (
        <Notice tone="warn">
          {notes
            .slice(0, SHOWN_NOTES)
            .map(({ message }) => sentence(message))
            .join("\n")}
        </Notice>
      )}
      {elsewhere.length > 0 && (
        <Notice tone="bad">
          {elsewhere
            .map(({ file, message }) =>
              sentence(file && file !== "request" ? `${file}: ${message}` : message),
            )
            .join("\n")}
        </Notice>
      )}
    </div>
  );
}
