/** The selected job: its name, its form, and what can be done with it. */
import { Copy, FastForward, Play, Trash2 } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { JobIcon } from "../../graph/JobIcon";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import type { Editing } from "../editing";
import { FormContext, useForm } from "../forms/form";
import { Group } from "../forms/Group";
import { Notes } from "../forms/Notes";
import { useNameInput } from "../forms/typing";
import {
  copyOf,
  downstreamOf,
  type Outline,
  outline,
  removed,
  upstreamOf,
  withJob,
} from "../model/jobs";
import { withJobRenamed } from "../model/renaming";
import { jobShape } from "../model/shapes";
import { at, fieldsOf, put } from "../model/value";
import { useVocabulary } from "../names";
import type { Trying } from "../Running";
import { type Sample, SampleButtons } from "./Sample";

interface Props {
  editing: Editing;
  trial: Trying;
  jobs: Outline[];
  index: number;
  sample: Sample;
  select: (name: string) => void;
  /** It was only just added, so the next thing to do is to name it. */
  isNew: boolean;
}

const NAME = /^[\p{L}\p{M}\p{N}_-]{1,64}$/u;

export function JobForm({ editing, trial, jobs, index, sample, select, isNew }: Props) {
  const { schema, value, change } = editing;
  const form = useForm();
  const { name = "", type = "" } = jobs[index] ?? {};
  const path = ["jobs", index];
  const job = fieldsOf(at(value, ...path));
  const shape = jobShape(schema, job);
  const upstream = useMemo(() => [...upstreamOf(jobs, name)], [jobs, name]);
  const others = useMemo(() => {
    const later = downstreamOf(jobs, name).add(name);
    return jobs
      .filter((each) => !later.has(each.name))
      .map((each) => ({ name: each.name, description: each.type }));
  }, [jobs, name]);
  const vocabulary = useVocabulary(value, () => [
    ...[...upstream, ...(job.has("fail_if") ? [name] : [])].map((each) => `jobs.${each}.output`),
    ...(job.has("for_each") ? ["item"] : []),
  ]);

  const naming = useNameInput({
    name,
    value,
    onChange: (next) => change(() => next),
    renamed: (from, next) => withJobRenamed(schema, from, index, next),
    refusal(from, next) {
      if (!NAME.test(next)) return "A name has 1 to 64 letters, digits, - and _";
      const isTaken = outline(from).some((each, place) => each.name === next && place !== index);
      return isTaken ? `There is a job named ${next} already` : undefined;
    },
  });
  const nameInput = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!isNew) return;
    nameInput.current?.focus();
    nameInput.current?.select();
  }, [isNew]);

  function duplicate() {
    const copy = copyOf(value, job);
    change((workflow) => withJob(workflow, copy));
    select(String(copy.get("name")));
  }
  return (
    <section className="inspector nokey" aria-label="Job settings">
      <header className="row">
        <JobIcon type={type} />
        <input
          {...naming.attributes}
          ref={nameInput}
          className="grow title"
          aria-label="Job name"
          disabled={form.readOnly}
        />
        <span className="tag">{type}</span>
        {!form.readOnly && (
          <>
            <Button
              icon={Play}
              title="Ctrl+Enter"
              busy={trial.isPending}
              onClick={() => trial.start([name])}
            >
              Run job
            </Button>
            <Menu
              label="More for this job"
              items={[
                upstream.length > 0 && {
                  label: "Run with the jobs before it",
                  icon: FastForward,
                  run: () => trial.start([...upstream, name]),
                },
                { label: "Duplicate", icon: Copy, run: duplicate },
                {
                  label: "Delete job",
                  icon: Trash2,
                  danger: true,
                  run: () => change((workflow) => removed(schema, workflow, name)),
                },
              ]}
            />
          </>
        )}
      </header>
      <div className="stack padded" tabIndex={form.readOnly ? 0 : undefined}>
        <FormContext
          value={{ ...form, vocabulary, choices: { Job: others, Column: sample.columns } }}
        >
          {naming.refused && <p className="notes problem">{naming.refused}</p>}
          <Notes path={[...path, "name"]} />
          <Notes path={[...path, "type"]} hint={shape.description} />
          {!form.readOnly && sample.keys && (
            <SampleButtons sample={sample} editing={editing} path={path} />
          )}
          <Group
            key={type}
            shape={shape}
            path={path}
            value={job}
            without={["name", "type"]}
            first={sample.keys}
            onChange={(next) => change((workflow) => put(workflow, path, next))}
          />
        </FormContext>
      </div>
    </section>
  );
}
