/** What the user has made so far, in forms or as YAML, and its undo history. */

import { deepEqual } from "./merge";
import { type Fields, isFields } from "./value";
import { type ParsedYaml, readYaml, writeYaml, type YamlError } from "./yaml";

export type Work = {
  /** While `typed`: the last that could be read. */
  readonly value: Fields;
  /** The YAML as it was last typed. */
  readonly yaml?: string;
  /** No form has changed anything since, so the YAML is what counts. */
  readonly typed?: boolean;
};
type Settled = { value: Fields; fault?: YamlError };

const readings = new WeakMap<Work, ParsedYaml>();
const texts = new WeakMap<Work, string>();

export function yamlOf(work: Work): string {
  if (work.typed) return work.yaml ?? "";
  const text = texts.get(work) ?? writeYaml(work.value, work.yaml);
  texts.set(work, text);
  return text;
}

export function parsedYamlOf(work: Work): ParsedYaml {
  const reading = readings.get(work) ?? readYaml(yamlOf(work));
  readings.set(work, reading);
  return reading;
}

export function resolveWork(work: Work): Settled {
  if (!work.typed) return work;
  const { value, fault } = parsedYamlOf(work);
  if (!fault && isFields(value)) return { value };
  const noMapping = { from: 0, to: 0, message: "A definition is lines of key: value" };
  return { value: work.value, fault: fault ?? noMapping };
}

/** It is not read until someone asks, which keeps typing quick in a long text. */
export function withYaml(work: Work, yaml: string): Work {
  return { value: readings.has(work) ? resolveWork(work).value : work.value, yaml, typed: true };
}

export function withEdit(work: Work, change: (value: Fields) => Fields): Work {
  return { value: change(resolveWork(work).value), yaml: work.yaml };
}

export type History = {
  readonly past: readonly Work[];
  readonly now: Work;
  readonly future: readonly Work[];
  readonly last?: Step;
};
/** Changes with the same `place` that follow each other closely are undone as one. */
type Step = { place: unknown; time: number };

const MOST_STEPS = 200;
const PAUSE_MS = 1000;

export const startHistory = (now: Work): History => ({ past: [], now, future: [] });

export function pushStep(history: History, now: Work, step?: Step): History {
  const { past, last } = history;
  const goesOn = step && last && step.place === last.place && step.time - last.time < PAUSE_MS;
  return {
    past: goesOn ? past : [...past, history.now].slice(-MOST_STEPS),
    now,
    future: [],
    last: step,
  };
}

export function undo(history: History): History {
  const { past, now, future } = history;
  const before = past.at(-1);
  return before ? { past: past.slice(0, -1), now: before, future: [now, ...future] } : history;
}

export function redo(history: History): History {
  const [next, ...future] = history.future;
  return next ? { past: [...history.past, history.now], now: next, future } : history;
}

/** Changes every step alike, so that none undoes that change. Steps that then do nothing go. */
export function rebaseHistory(history: History, change: (work: Work) => Work): History {
  const now = change(history.now);
  function outwards(steps: readonly Work[]): Work[] {
    const all = [now, ...steps.map(change)];
    return all.filter(
      (work, n) =>
        n > 0 && !deepEqual(resolveWork(work).value, resolveWork(all[n - 1] ?? now).value),
    );
  }
  return {
    past: outwards([...history.past].reverse()).reverse(),
    now,
    future: outwards(history.future),
  };
}
