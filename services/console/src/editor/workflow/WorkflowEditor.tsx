/** The workflow editor. */

import { useParams } from "wouter";
import { setParams, useParam } from "../../ui/address";
import { StartSwitch } from "../../workflows/StartSwitch";
import type { Editing } from "../editing";
import { Frame } from "../Frame";
import { Section } from "../forms/Section";
import { outline } from "../model/jobs";
import { fieldsOf, listOf, type Path } from "../model/value";
import { Opened } from "../Opened";
import { RunButtons, useTrial } from "../Running";
import { Alerts } from "./Alerts";
import { Canvas } from "./Canvas";
import { ComingRuns } from "./ComingRuns";

const TABS: Record<string, string> = {
  params: "parameters",
  schedules: "triggers",
  events: "triggers",
  alerts: "alerts",
};

export default function WorkflowEditor() {
  return <Opened kind="Workflow" name={useParams().name} page={Editor} />;
}

const counting = (words: string, count: number) => (
  <>
    {words} {count > 0 && <span className="count">{count}</span>}
  </>
);

function Editor({ editing }: { editing: Editing }) {
  const { value, stored } = editing;
  const trial = useTrial(editing);
  const [job] = useParam("job");
  const lengthOf = (key: string) => listOf(value.get(key)).length;
  function reveal([key, index]: Path) {
    const faulty = key === "jobs" ? outline(value)[Number(index)] : undefined;
    setParams({ tab: TABS[String(key)], job: faulty?.name });
  }
  return (
    <Frame
      editing={editing}
      tabs={{
        jobs: counting("Jobs", lengthOf("jobs")),
        parameters: counting("Parameters", fieldsOf(value.get("params")).size),
        triggers: counting("Triggers", lengthOf("schedules") + lengthOf("events")),
        alerts: counting("Alerts", lengthOf("alerts")),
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
          editing={editing}
          trial={trial}
          job={outline(value).find(({ name }) => name === job)?.name}
        />
      }
      onReveal={reveal}
    >
      {(shown) => {
        if (shown === "jobs") return <Canvas editing={editing} trial={trial} />;
        return (
          <div className="sheet" key={shown}>
            <div className="stack">
              {shown === "parameters" && (
                <Section editing={editing} name="params" title="Parameters">
                  Values that jobs read by name, such as the day to load. A run can be given others.
                </Section>
              )}
              {shown === "triggers" && (
                <>
                  <Section editing={editing} name="schedules" title="Schedules" />
                  <Section editing={editing} name="events" title="Events" />
                </>
              )}
              {shown === "alerts" && <Alerts editing={editing} />}
            </div>
            {shown === "parameters" && !editing.leftOut.length && <ComingRuns workflow={value} />}
          </div>
        );
      }}
    </Frame>
  );
}
