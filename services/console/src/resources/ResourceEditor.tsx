/** The editor of every kind but workflows. */

import { useParams } from "wouter";
import { useWorkspace } from "../api/workspace";
import { DefinitionFields } from "../editor/forms/FieldGroup";
import { Prose } from "../editor/forms/FieldNotes";
import { EditorLayout } from "../editor/layout/EditorLayout";
import { EditorLoader } from "../editor/layout/EditorLoader";
import { connectionShape } from "../editor/model/connections";
import type { EditorState } from "../editor/state/useEditor";
import { ConnectionUsers, LiveConnectionUsage } from "./ConnectionUsage";
import { LiveContainerState } from "./ContainerState";
import { ScriptEditor } from "./ScriptEditor";
import { TableFields } from "./TableFields";
import { useConnectionTest } from "./useConnectionTest";

export default function ResourceEditor({ kind }: { kind: string }) {
  const [{ name }, workspace] = [useParams(), useWorkspace().name];
  return (
    <EditorLoader
      kind={kind}
      name={kind === "Workspace" ? workspace : name}
      page={kind === "Script" ? ScriptEditor : Editor}
    />
  );
}

function Editor({ editor }: { editor: EditorState }) {
  const { kind, shape, stored } = editor;
  const LiveState = { Container: LiveContainerState, Connection: LiveConnectionUsage }[kind];
  const canTest = ["Connection", "Notifier"].includes(kind) && !editor.readOnly;
  const test = useConnectionTest(editor);
  return (
    <EditorLayout
      editor={editor}
      tabs={{ form: "Form" }}
      badges={stored && LiveState && <LiveState name={stored.name} />}
      actions={canTest && test.button}
      notice={canTest && test.result}
    >
      {() => (
        <div className="sheet" tabIndex={editor.readOnly ? 0 : undefined}>
          <div className="stack">
            {!stored && (
              <p className="muted">
                <Prose text={shape.description} />
              </p>
            )}
            {kind === "Table" ? (
              <TableFields editor={editor} />
            ) : (
              <DefinitionFields
                editor={editor}
                shape={kind === "Connection" ? connectionShape(shape, editor.value) : shape}
              />
            )}
            {kind === "Connection" && stored && <ConnectionUsers name={stored.name} />}
          </div>
        </div>
      )}
    </EditorLayout>
  );
}
