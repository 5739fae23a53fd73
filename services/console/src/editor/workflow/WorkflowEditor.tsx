/** The workflow editor. */

import { useParams } from "wouter";
import { setParams, useParam } from "../../browser/searchParams";
import { Checkbox } from "../../ui/Checkbox";
import { StartSwitch } from "../../workflows/StartSwitch";
import { useForm } from "../forms/context";
import { Section } from "../forms/Section";
import { EditorLayout } from "../layout/EditorLayout";
import { EditorLoader } from "../layout/EditorLoader";
import { outline } from "../model/jobs";
import { at, fieldsOf, isList, listOf, type Path, put } from "../model/value";
import type { EditorState } from "../state/useEditor";
import { RunButtons, useTrialRun } from "../trial/useTrialRun";
import { Canvas } from "./Canvas";
import { NextRuns } from "./NextRuns";

const TABS: Record<string, string> = {
  params: "parameters",
  schedules: "triggers",
  events: "triggers",
  upstream: "triggers",
  alerts: "alerts",
};

export default function WorkflowEditor() {
  return <EditorLoader kind="Workflow" name={useParams().name} page={Editor} />;
}

const withCount = (words: string, count: number) => (
  <>
    {words} {count > 0 && <span className="count">{count}</span>}
  </>
);

function Editor({ editor }: { editor: EditorState }) {
  const { value, stored } = editor;
  const trial = useTrialRun(editor);
  const [job] = useParam("job");
  const lengthOf = (...path: Path) => listOf(at(value, ...path)).length;
  const inputs = lengthOf("upstream", "tables") + lengthOf("upstream", "workflows");
  function reveal([key, index]: Path) {
    const faulty = key === "jobs" ? outline(value)[Number(index)] : undefined;
    setParams({ tab: TABS[String(key)], job: faulty?.name });
  }
  return (
    <EditorLayout
      editor={editor}
      tabs={{
        jobs: withCount("Jobs", lengthOf("jobs")),
        parameters: withCount("Parameters", fieldsOf(value.get("params")).size),
        triggers: withCount("Triggers", lengthOf("schedules") + lengthOf("events") + inputs),
        alerts: withCount("Alerts", lengthOf("alerts")),
      }}
      badges={
        stored?.version && (
          <span className="row muted">
            <StartSwitch
              name={stored.name}
              started={stored.started}
              mode={stored.value.get("mode") === "continuous" ? "continuous" : undefined}
            />
            {stored.started ? "Started" : "Stopped"}
          </span>
        )
      }
      actions={
        <RunButtons
          editor={editor}
          trial={trial}
          job={outline(value).find(({ name }) => name === job)?.name}
        />
      }
      onReveal={reveal}
    >
      {(shown) => {
        if (shown === "jobs") return <Canvas editor={editor} trial={trial} />;
        return (
          <div className="sheet" key={shown}>
            <div className="stack">
              {shown === "parameters" && (
                <Section editor={editor} name="params" title="Parameters">
                  Values that jobs read by name, such as the day to load. A run can be given others.
                </Section>
              )}
              {shown === "triggers" && (
                <>
                  <Section editor={editor} name="schedules" title="Schedules" />
                  <Section editor={editor} name="events" title="Events and files" />
                  <Section editor={editor} name="upstream" title="Upstream">
                    Starts a run when these tables and workflows have been updated.
                  </Section>
                </>
              )}
              {shown === "alerts" && <AlertsSection editor={editor} />}
            </div>
            {shown === "parameters" && !editor.redacted.length && <NextRuns workflow={value} />}
          </div>
        );
      }}
    </EditorLayout>
  );
}

/** With no alerts of its own, a workflow has the workspace's, unless it turns those off. */
function AlertsSection({ editor }: { editor: EditorState }) {
  const [alerts, { readOnly }] = [editor.value.get("alerts"), useForm()];
  const inherit = (on: boolean) =>
    editor.change((value) => put(value, ["alerts"], on ? undefined : []));
  return (
    <>
      <Section editor={editor} name="alerts" title="Alerts">
        Who is told when a run fails, is late or recovers. These replace the workspace's alerts.
      </Section>
      {!listOf(alerts).length && (
        <Checkbox checked={!isList(alerts)} disabled={readOnly} onChange={inherit}>
          Use the workspace's alerts
        </Checkbox>
      )}
    </>
  );
}
