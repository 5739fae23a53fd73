/** A stored script: its code, its settings beside it, and its last run under it. */
import { FileCode } from "lucide-react";
import { FILE_HINT, FileName, ReadOnly } from "../editor/forms/CodeFromFile";
import { DefinitionFields, inContext } from "../editor/forms/FieldGroup";
import { FieldNotes } from "../editor/forms/FieldNotes";
import { TemplateText } from "../editor/forms/TextControls";
import { EditorLayout } from "../editor/layout/EditorLayout";
import { shapeOfKey } from "../editor/model/shapes";
import { put, textOf } from "../editor/model/value";
import type { EditorState } from "../editor/state/useEditor";
import { TrialRunPanel, useShownRun } from "../editor/trial/TrialRunPanel";
import { RunButtons, useTrialRun } from "../editor/trial/useTrialRun";

export function ScriptEditor({ editor }: { editor: EditorState }) {
  const { shape, value, change } = editor;
  const trial = useTrialRun(editor);
  const shown = useShownRun();
  const file = textOf(value.get("path"));
  const code = (
    <TemplateText
      label="Code"
      size="full"
      shape={inContext(shapeOfKey(shape, "text"), "text", value)}
      path={["text"]}
      value={value.get("text")}
      onChange={(text) => change((script) => put(script, ["text"], text))}
    />
  );
  return (
    <EditorLayout
      editor={editor}
      tabs={{ code: "Code" }}
      actions={<RunButtons editor={editor} trial={trial} />}
    >
      {() => (
        <div className="split narrow">
          <div className="stage">
            {file && (
              <div className="toolbar">
                <FileName file={file} />
              </div>
            )}
            {file ? <ReadOnly>{code}</ReadOnly> : code}
            <FieldNotes path={["text"]} hint={file && FILE_HINT} />
            {shown && <TrialRunPanel {...shown} />}
          </div>
          <section className="inspector" aria-label="Script settings">
            <header className="row">
              <FileCode />
              <h2>Script settings</h2>
            </header>
            <div className="stack padded" tabIndex={editor.readOnly ? 0 : undefined}>
              <DefinitionFields
                editor={editor}
                without={["text"]}
                first={["language", "connection"]}
              />
            </div>
          </section>
        </div>
      )}
    </EditorLayout>
  );
}
