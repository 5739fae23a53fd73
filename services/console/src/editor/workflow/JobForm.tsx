/** The selected job: its name, its form, and what can be done with it. */

import { Copy, FastForward, Play, Trash2 } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { useGet } from "../../api/queries";
import { useDebouncedValue } from "../../api/useDebouncedQuery";
import { downstreamOf, upstreamOf } from "../../graph/dependencies";
import { JobIcon } from "../../graph/JobIcon";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import { Tag } from "../../ui/Tag";
import { useVocabulary } from "../code/useVocabulary";
import { FormContext, useForm } from "../forms/context";
import { FieldGroup } from "../forms/FieldGroup";
import { FieldNotes } from "../forms/FieldNotes";
import { useNameInput } from "../forms/useLiveText";
import { copyOf, type JobOutline, outline, withJob, withoutJob } from "../model/jobs";
import { kindOfEnd, loadShape, mappedColumns, withoutExcluded } from "../model/loads";
import { fileReferringTo, withJobRenamed } from "../model/rename";
import { jobShape, offering } from "../model/shapes";
import { at, fieldsOf, nameOf, put, textOf } from "../model/value";
import type { EditorState } from "../state/useEditor";
import type { TrialRun } from "../trial/useTrialRun";
import { type Sample, SampleButtons } from "./Sample";

interface Props {
  editor: EditorState;
  trial: TrialRun;
  jobs: JobOutline[];
  index: number;
  sample: Sample;
  select: (name: string) => void;
  /** It was only just added, so the next thing to do is to name it. */
  isNew: boolean;
}

const NAME = /^[\p{L}\p{M}\p{N}_-]{1,64}$/u;

export function JobForm({ editor, trial, jobs, index, sample, select, isNew }: Props) {
  const { schema, value, change } = editor;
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
      const file = fileReferringTo(from, { of: "job", old: nameOf(at(from, ...path)), name: next });
      if (file) return `The file ${file} refers to this job by its name`;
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

  const mapped = mappedColumns(job).map((name) => ({ name }));
  const waitsForRun = type === "wait" && job.has("workflow");
  const awaited = useDebouncedValue(waitsForRun ? textOf(job.get("workflow")) : "");
  const { data: other } = useGet(
    "/workflows/{name}",
    { path: { name: awaited } },
    { enabled: NAME.test(awaited) },
  );
  const choices = {
    AwaitedJob:
      other?.jobs?.map(({ name, type }) => ({ name: String(name), description: type })) ?? [],
    Job: others,
    Column: sample.columns,
    LoadedColumn: mapped.length ? mapped : sample.columns,
  };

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
        <Tag>{type}</Tag>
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
                  run: () => change((workflow) => withoutJob(schema, workflow, name)),
                },
              ]}
            />
          </>
        )}
      </header>
      <div className="stack padded" tabIndex={form.readOnly ? 0 : undefined}>
        <FormContext value={{ ...form, vocabulary, choices }}>
          {naming.refused && <p className="notes problem">{naming.refused}</p>}
          <FieldNotes path={[...path, "name"]} />
          <FieldNotes path={[...path, "type"]} hint={shape.description} />
          {!form.readOnly && sample.keys && kindOfEnd(shape, job, "source") !== "job" && (
            <SampleButtons sample={sample} editor={editor} path={path} />
          )}
          <FieldGroup
            key={type}
            shape={waitsForRun ? offering(shape, "job", "AwaitedJob") : loadShape(shape, job)}
            path={path}
            value={job}
            without={["name", "type"]}
            first={sample.keys}
            onChange={(next) =>
              change((workflow) => put(workflow, path, withoutExcluded(shape, job, next)))
            }
          />
        </FormContext>
      </div>
    </section>
  );
}
