/** The editor of every kind but workflows. */
import { useParams } from "wouter";
import { pluralOf } from "../api/kinds";
import { useWorkspace } from "../api/workspace";
import type { Editing } from "../editor/editing";
import { Frame } from "../editor/Frame";
import { Group } from "../editor/forms/Group";
import { Prose } from "../editor/forms/Notes";
import { Opened } from "../editor/Opened";
import { Versions } from "../workflows/Versions";
import { ConnectionUsers, LiveConnectionUse } from "./ConnectionUse";
import { LiveContainerState } from "./ContainerState";
import { ScriptEditor } from "./ScriptEditor";
import { useTest } from "./Testing";

export default function ResourceEditor({ kind }: { kind: string }) {
  const [{ name }, workspace] = [useParams(), useWorkspace().name];
  return (
    <Opened
      kind={kind}
      name={kind === "Workspace" ? workspace : name}
      page={kind === "Script" ? ScriptEditor : Editor}
    />
  );
}

function Editor({ editing }: { editing: Editing }) {
  const { kind, shape, value, stored, change } = editing;
  const LiveState = { Container: LiveContainerState, Connection: LiveConnectionUse }[kind];
  const canTest = ["Connection", "Notifier"].includes(kind) && !editing.readOnly;
  const test = useTest(editing);
  return (
    <Frame
      editing={editing}
      tabs={{ form: "Form" }}
      lastTabs={{ versions: kind !== "Workspace" && stored && "Versions" }}
      badges={stored && LiveState && <LiveState name={stored.name} />}
      actions={canTest && test.button}
      notice={canTest && test.result}
    >
      {(tab) =>
        tab === "versions" && stored ? (
          <Versions plural={pluralOf(kind)} name={stored.name} />
        ) : (
          <div className="sheet" tabIndex={editing.readOnly ? 0 : undefined}>
            <div className="stack">
              {!stored && (
                <p className="muted">
                  <Prose text={shape.description} />
                </p>
              )}
              <Group
                shape={shape}
                path={[]}
                value={value}
                without={stored ? ["kind", "name"] : ["kind"]}
                onChange={(next) => change(() => next)}
              />
              {kind === "Connection" && stored && <ConnectionUsers name={stored.name} />}
            </div>
          </div>
        )
      }
    </Frame>
  );
}
