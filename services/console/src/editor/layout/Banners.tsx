/** What the user should know before going on with their work. */

import { X } from "lucide-react";
import type { ReactNode } from "react";
import { setParams } from "../../browser/searchParams";
import { capitalize } from "../../format/text";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Notice";
import { Time } from "../../ui/Time";
import { describePaths } from "../model/changedPaths";
import { textOf } from "../model/value";
import type { EditorState } from "../state/useEditor";
import { Authors } from "./Authors";

/** More would push the form off the screen. The next ones show as these are mended. */
const SHOWN_NOTES = 3;

interface Props {
  editor: EditorState;
  inYaml: boolean;
  onFixYaml: () => void;
  children?: ReactNode;
}

export function Banners({ editor, inYaml, onFixYaml, children }: Props) {
  const { restored, dirty, fault, unsaved, redacted, notes, problems, stored } = editor;
  const project = textOf(stored?.value.get("project"));
  const elsewhere = problems.filter(({ path }) => !path);
  return (
    <div className="banners">
      {children}
      <OthersChanges editor={editor} />
      <OtherWork editor={editor} />
      {restored && dirty && (
        <Notice tone="busy">
          <div className="row">
            <span className="grow">
              Your unsaved work is back.
              {redacted.length > 0 &&
                ` The browser keeps no secrets, so type these again: ${redacted.map(({ name }) => name).join(", ")}.`}
            </span>
            <Button className="small" onClick={editor.discard}>
              Discard it
            </Button>
          </div>
        </Notice>
      )}
      {unsaved.isFull && (
        <Notice tone="warn">
          The browser has no room to keep this work. Save it before you leave.
        </Notice>
      )}
      {project && (
        <Notice>
          This belongs to the project <strong>{project}</strong>. Its next apply replaces edits that
          are made here.
        </Notice>
      )}
      {!project && stored?.source && dirty && (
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
            <Button className="small" onClick={() => onFixYaml()}>
              Mend the YAML
            </Button>
            <Button className="small" onClick={() => editor.change((value) => value)}>
              Go on from here
            </Button>
          </div>
        </Notice>
      )}
      {notes.length > 0 && (
        <Notice tone="warn">
          {notes
            .slice(0, SHOWN_NOTES)
            .map(({ message }) => capitalize(message))
            .join("\n")}
        </Notice>
      )}
      {elsewhere.length > 0 && (
        <Notice tone="bad">
          {elsewhere
            .map(({ file, message }) =>
              capitalize(file && file !== "request" ? `${file}: ${message}` : message),
            )
            .join("\n")}
        </Notice>
      )}
    </div>
  );
}

/** Says whose changes the page has merged, and whose it will merge at the next save. */
function OthersChanges({ editor }: { editor: EditorState }) {
  const { mergedChanges, newerAuthors } = editor;
  return (
    <>
      {mergedChanges && (
        <Notice tone={mergedChanges.isDraftLost ? "warn" : "busy"}>
          <div className="row taken-in">
            <span className="grow" role="status">
              Took in changes to {describePaths(mergedChanges.places)}, by{" "}
              <Authors of={mergedChanges.authors} elsewhere />.
              {mergedChanges.isDraftLost &&
                " The draft that was here before was discarded or replaced."}
            </span>
            {mergedChanges.isDraftLost && (
              <Button className="small" onClick={() => setParams({ drafts: 1 })}>
                Earlier drafts
              </Button>
            )}
            {mergedChanges.yielded && (
              <Button className="small" onClick={editor.putMineBack}>
                Put mine back
              </Button>
            )}
            <Button
              className="small"
              kind="quiet"
              icon={X}
              label="Dismiss"
              onClick={editor.dismiss}
            />
          </div>
        </Notice>
      )}
      {newerAuthors && (
        <Notice>
          Newer changes were saved by <Authors of={newerAuthors} elsewhere />. Saving merges them
          with yours.
        </Notice>
      )}
    </>
  );
}

/** Offers the unsaved work that other tabs have, or have left, on the same definition. */
function OtherWork({ editor: { unsaved, dirty, readOnly } }: { editor: EditorState }) {
  return (readOnly ? [] : unsaved.others).map((other) => (
    <Notice key={other.id}>
      <div className="row wrap">
        <span className="grow">
          You have other unsaved work on this, from another tab (
          <Time at={new Date(other.time).toISOString()} />
          ).{dirty && " Both are kept."}
        </span>
        <Button className="small" onClick={() => unsaved.switchTo(other)}>
          Open it here
        </Button>
      </div>
    </Notice>
  ));
}
