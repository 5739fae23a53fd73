/** The graph of jobs, with the selected job's form beside it and the last trial run under it. */
import { Panel } from "@xyflow/react";
import { Plus, Workflow } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { setParams, useParam } from "../../browser/searchParams";
import { toast } from "../../browser/toast";
import { useHotkeys } from "../../browser/useHotkeys";
import { pluralize } from "../../format/text";
import { JobGraph } from "../../graph/JobGraph";
import { Button } from "../../ui/Button";
import { EmptyState } from "../../ui/EmptyState";
import { FormContext, useForm } from "../forms/context";
import { DefinitionFields } from "../forms/FieldGroup";
import { FieldNotes } from "../forms/FieldNotes";
import { Combobox } from "../forms/Picker";
import {
  type JobOutline,
  newJob,
  outline,
  withDependency,
  withJob,
  withoutDependency,
  withoutJob,
  wouldCycle,
} from "../model/jobs";
import type { EditorState } from "../state/useEditor";
import { TrialRunPanel, useShownRun } from "../trial/TrialRunPanel";
import type { TrialRun } from "../trial/useTrialRun";
import { JobForm } from "./JobForm";
import { JobPalette } from "./JobPalette";
import { SampleView, useSample } from "./Sample";

const ELSEWHERE = ["params", "schedules", "events", "upstream", "alerts", "jobs"];
const MANY_JOBS = 12;

export function Canvas({ editor, trial }: { editor: EditorState; trial: TrialRun }) {
  const { schema, value, change } = editor;
  const { readOnly, problems } = useForm();
  const [adding, setAdding] = useState(false);
  const [fresh, setFresh] = useState<number>();
  const shown = useShownRun();
  // As text, so that typing in a job's code does not draw the graph again.
  const drawn = useMemo(() => JSON.stringify(outline(value)), [value]);
  const jobs = useMemo((): JobOutline[] => JSON.parse(drawn), [drawn]);
  const [index, select] = useSelection(jobs);
  const selected = jobs[index]?.name;
  const sample = useSample(editor, index);

  const faulty = problems.flatMap(({ path }) => (path?.[0] === "jobs" ? [path[1]] : [])).join();
  const nodes = useMemo(() => {
    const states = new Map(shown?.run?.jobs.map(({ name, state }) => [name, state]));
    const places = faulty.split(",");
    return jobs.map((job, place) => {
      const count = places.filter((each) => each === `${place}`).length;
      return {
        ...job,
        state: states.get(job.name),
        invalid: count > 0,
        note: count ? pluralize(count, "problem") : undefined,
      };
    });
  }, [jobs, faulty, shown?.run]);

  function add(type: string) {
    const job = newJob(value, type, selected);
    change((workflow) => withJob(workflow, job));
    select(String(job.get("name")));
    setFresh(jobs.length);
  }
  const edits = useGraphEdits(editor, jobs);
  const addButton = !readOnly && (
    <Button
      kind={jobs.length ? "plain" : "primary"}
      icon={Plus}
      title="Ctrl+J"
      onClick={() => setAdding(true)}
    >
      Add job
    </Button>
  );
  useHotkeys(readOnly ? {} : { j: () => setAdding(true) });

  return (
    <div className="split">
      <div className="stage">
        {jobs.length ? (
          <JobGraph
            jobs={nodes}
            selected={selected}
            onSelect={(name) => {
              setFresh(undefined);
              setParams({ job: name, attempt: null, item: null });
            }}
            {...(readOnly ? {} : edits)}
          >
            <Panel position="top-left" className="row wrap nokey">
              {addButton}
              {selected && <Button onClick={() => select("")}>Workflow settings</Button>}
              {jobs.length > MANY_JOBS && <JobFinder jobs={jobs} onPick={select} />}
            </Panel>
          </JobGraph>
        ) : (
          <EmptyState icon={Workflow} title="No jobs yet" action={addButton}>
            A job runs a script or a query, loads a table or sends a message. Add one, then add the
            next after it.
          </EmptyState>
        )}
        {sample.isShown ? (
          <SampleView sample={sample} />
        ) : (
          shown && <TrialRunPanel {...shown} job={selected} />
        )}
      </div>
      {selected ? (
        <JobForm
          key={index}
          {...{ editor, trial, jobs, index, sample, select }}
          isNew={fresh === index}
        />
      ) : (
        <section className="inspector nokey" aria-label="Workflow settings">
          <header className="row">
            <Workflow />
            <h2>Workflow settings</h2>
          </header>
          <div className="stack padded">
            <FieldNotes path={["jobs"]} />
            <DefinitionFields editor={editor} without={ELSEWHERE} />
          </div>
        </section>
      )}
      {adding && (
        <JobPalette
          schema={schema}
          after={selected}
          onPick={add}
          onClose={() => setAdding(false)}
        />
      )}
    </div>
  );
}

/** The address names the selected job. It stays selected when it is renamed, or that is undone. */
function useSelection(jobs: JobOutline[]) {
  const [chosen, select] = useParam("job");
  const named = jobs.findIndex(({ name }) => name === chosen);
  const [last, setLast] = useState({ jobs, chosen, index: named });
  const isRenamed = named < 0 && chosen === last.chosen && jobs.length === last.jobs.length;
  const index = isRenamed ? last.index : named;
  if (jobs !== last.jobs || chosen !== last.chosen) setLast({ jobs, chosen, index });
  const name = jobs[index]?.name;
  useEffect(() => {
    if (name && name !== chosen) setParams({ job: name });
  }, [name, chosen]);
  return [index, select] as const;
}

/** The graph is drawn again when its handlers change, so these change only with the jobs. */
function useGraphEdits({ schema, change }: EditorState, jobs: JobOutline[]) {
  return useMemo(
    () => ({
      onConnect(first: string, then: string) {
        if (wouldCycle(jobs, first, then))
          toast(`${then} cannot wait for ${first}: that would make a cycle`, "failed");
        else change((workflow) => withDependency(workflow, first, then));
      },
      onDelete(names: string[], edges: { from: string; to: string }[]) {
        change((workflow) => {
          const rest = names.reduce((each, name) => withoutJob(schema, each, name), workflow);
          return edges.reduce((each, { from, to }) => withoutDependency(each, from, to), rest);
        });
      },
    }),
    [schema, change, jobs],
  );
}

/** Goes to a job by its name, in a graph too large to look through. */
function JobFinder({ jobs, onPick }: { jobs: JobOutline[]; onPick: (name: string) => void }) {
  const [text, setText] = useState("");
  return (
    <FormContext value={{ ...useForm(), readOnly: false, problems: [], choices: { Job: jobs } }}>
      <Combobox
        label="Find a job"
        example="Find a job"
        shape={{ names: "Job" }}
        path={[]}
        text={text}
        onType={setText}
        onPick={(name) => {
          setText("");
          onPick(name);
        }}
      />
    </FormContext>
  );
}
