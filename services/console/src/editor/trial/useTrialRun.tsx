/** Saves the draft and runs it, or some of its jobs, asking for the input that it lacks. */
import { Play, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { body } from "../../api/client";
import { pluralOf } from "../../api/hrefs";
import { useApi } from "../../api/workspace";
import { setParams } from "../../browser/searchParams";
import { useHotkeys } from "../../browser/useHotkeys";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { ParamFields } from "../../workflows/ParamFields";
import { PlanTimeField } from "../../workflows/PlanTimeField";
import { longForm } from "../model/shapes";
import { statedZone } from "../model/timeZones";
import { type Fields, fieldsOf, isTrue, listOf, textOf } from "../model/value";
import type { EditorState } from "../state/useEditor";
import { useSave } from "../state/useSave";

export type TrialRun = ReturnType<typeof useTrialRun>;

function parametersOf(definition: Fields) {
  return [...fieldsOf(definition.get("params"))].map(([name, each]) => {
    const own = longForm({ short_form: "value" }, each);
    const parameter = {
      value: (own.get("value") ?? null) === null ? undefined : textOf(own.get("value")),
      choices: own.has("choices") ? listOf(own.get("choices")).map(textOf) : undefined,
      masked: isTrue(own.get("masked")),
      constant: isTrue(own.get("constant")),
      description: textOf(own.get("description")),
    };
    return [name, parameter] as const;
  });
}

export function useTrialRun(editor: EditorState) {
  const api = useApi();
  const [given, setGiven] = useState<Record<string, string>>({});
  const [planTime, setPlanTime] = useState("");
  const [prompt, setPrompt] = useState<{ only?: string[] }>();
  const declared = parametersOf(editor.value).filter(([, { constant }]) => !constant);
  const input = declared.flatMap(([name]) =>
    Object.hasOwn(given, name) ? [[name, given[name]]] : [],
  );
  const launch = useSave(editor, async ({ name, hasDraft }, only: string[] | undefined) => {
    const request = {
      draft: hasDraft,
      only,
      params: Object.fromEntries(input),
      plan_time: planTime || null,
    };
    const run = await body(
      api.POST(`/${pluralOf(editor.kind)}/{name}/runs`, {
        params: { path: { name } },
        body: request,
      }),
    );
    setParams({ run: run.id, tab: null, attempt: null, item: null });
  });
  const lacksInput = declared.some(
    ([name, { value }]) => value === undefined && !Object.hasOwn(given, name),
  );
  function runWithInput() {
    launch.mutate(prompt?.only);
    setPrompt(undefined);
  }
  return {
    isPending: launch.isPending,
    hasInput: input.length > 0 || planTime !== "",
    start(only?: string[]) {
      if (lacksInput) setPrompt({ only });
      else if (!launch.isPending) launch.mutate(only);
    },
    ask: () => setPrompt({}),
    dialog: prompt && (
      <Dialog
        title="Run with input"
        onClose={() => setPrompt(undefined)}
        submit={{ label: "Run", run: runWithInput }}
      >
        <ParamFields params={Object.fromEntries(declared)} values={given} onChange={setGiven} />
        <PlanTimeField value={planTime} onChange={setPlanTime} zone={statedZone(editor.value)} />
        <p className="muted">Later runs from this page get the same input.</p>
      </Dialog>
    ),
  };
}

interface Props {
  editor: EditorState;
  trial: TrialRun;
  /** Ctrl+Enter runs this job alone. */
  job?: string;
}

export function RunButtons({ editor, trial, job }: Props) {
  useHotkeys(editor.readOnly ? {} : { Enter: () => trial.start(job ? [job] : undefined) });
  if (editor.readOnly) return null;
  return (
    <>
      <Button
        kind="quiet"
        icon={SlidersHorizontal}
        label="Run with input"
        aria-pressed={trial.hasInput}
        onClick={trial.ask}
      />
      <Button icon={Play} busy={trial.isPending} onClick={() => trial.start()}>
        {editor.stored && !editor.stored.hasDraft && !editor.dirty ? "Run" : "Run draft"}
      </Button>
      {trial.dialog}
    </>
  );
}
