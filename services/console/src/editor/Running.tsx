/** Saves the draft and runs it, or some of its jobs, asking for the input that it lacks. */
import { Play, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { body } from "../api/client";
import { pluralOf } from "../api/kinds";
import { useApi } from "../api/workspace";
import { setParams } from "../ui/address";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { ParamFields } from "../workflows/ParamFields";
import { PlanTimeField } from "../workflows/PlanTimeField";
import type { Editing } from "./editing";
import { useCommands } from "./keys";
import { longForm } from "./model/shapes";
import { type Fields, fieldsOf, isTrue, listOf, textOf } from "./model/value";
import { statedZone } from "./model/zones";
import { useSaving } from "./saving";

export type Trying = ReturnType<typeof useTrial>;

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

export function useTrial(editing: Editing) {
  const api = useApi();
  const [given, setGiven] = useState<Record<string, string>>({});
  const [planTime, setPlanTime] = useState("");
  const [asking, setAsking] = useState<{ only?: string[] }>();
  const declared = parametersOf(editing.value).filter(([, { constant }]) => !constant);
  const input = declared.flatMap(([name]) =>
    Object.hasOwn(given, name) ? [[name, given[name]]] : [],
  );
  const running = useSaving(editing, async ({ name, hasDraft }, only: string[] | undefined) => {
    const wish = {
      draft: hasDraft,
      only,
      params: Object.fromEntries(input),
      plan_time: planTime || null,
    };
    const run = await body(
      api.POST(`/${pluralOf(editing.kind)}/{name}/runs`, {
        params: { path: { name } },
        body: wish,
      }),
    );
    setParams({ run: run.id, tab: null, attempt: null, item: null });
  });
  const lacksInput = declared.some(
    ([name, { value }]) => value === undefined && !Object.hasOwn(given, name),
  );
  function runAsked() {
    running.mutate(asking?.only);
    setAsking(undefined);
  }
  return {
    isPending: running.isPending,
    hasInput: input.length > 0 || planTime !== "",
    start(only?: string[]) {
      if (lacksInput) setAsking({ only });
      else if (!running.isPending) running.mutate(only);
    },
    ask: () => setAsking({}),
    dialog: asking && (
      <Dialog
        title="Run with input"
        onClose={() => setAsking(undefined)}
        submit={{ label: "Run", run: runAsked }}
      >
        <ParamFields params={Object.fromEntries(declared)} values={given} onChange={setGiven} />
        <PlanTimeField value={planTime} onChange={setPlanTime} zone={statedZone(editing.value)} />
        <p className="muted">Later runs from this page get the same input.</p>
      </Dialog>
    ),
  };
}

interface Props {
  editing: Editing;
  trial: Trying;
  /** Ctrl+Enter runs this job alone. */
  job?: string;
}

export function RunButtons({ editing, trial, job }: Props) {
  useCommands(editing.readOnly ? {} : { Enter: () => trial.start(job ? [job] : undefined) });
  if (editing.readOnly) return null;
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
        {editing.stored && !editing.stored.hasDraft && !editing.dirty ? "Run" : "Run draft"}
      </Button>
      {trial.dialog}
    </>
  );
}
