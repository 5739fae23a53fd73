/** One definition while it is edited: its history, its problems, and saving it. */
import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { body } from "../../api/client";
import { useDebouncedQuery, useDebouncedValue } from "../../api/useDebouncedQuery";
import { useApi, useCan } from "../../api/workspace";
import { findAppliedChanges } from "../model/applied";
import { findMissingMarks } from "../model/ends";
import { outline } from "../model/jobs";
import { findInvalidJson } from "../model/json";
import { deepEqual, type Rename } from "../model/merge";
import { withJobRenamed } from "../model/rename";
import { defaultFields, type Mistake, type Schema, type Shape } from "../model/shapes";
import { type Fields, fieldsOf, NO_FIELDS, textOf, toJson } from "../model/value";
import {
  parsedYamlOf,
  pushStep,
  redo,
  resolveWork,
  undo,
  type Work,
  withEdit,
  withYaml,
} from "../model/work";
import { authorsSince, definitionStore, type StoredDefinition, textBody } from "./definitionStore";
import { findRedacted, redactSecrets } from "./redact";
import { type Base, baseOf, EditSession, type Validate } from "./session";
import type { UnsavedWork } from "./unsavedStorage";
import { unsavedWorkAt, useStorageKey, useUnsavedWork } from "./useUnsavedWork";

export type EditorState = ReturnType<typeof useEditor>;

const LONG_TEXT = 20_000;
const TYPING = "input:not([type=checkbox]), textarea, [data-typing]";

export function useEditor(
  schema: Schema,
  kind: string,
  address?: string,
  latest?: StoredDefinition,
) {
  const [api, cache, keyOf] = [useApi(), useQueryClient(), useStorageKey(kind)];
  const readOnly = !useCan("editor");
  const shape = schema.kinds[kind] ?? {};
  const store = definitionStore(api, kind, shape);
  const [restored, setRestored] = useState(() =>
    readOnly ? undefined : unsavedWorkAt(keyOf(address)),
  );
  const [session] = useState(() => {
    const rename: Rename = (workflow, old, name) =>
      withJobRenamed(
        schema,
        workflow,
        outline(workflow).findIndex((job) => job.name === old),
        name,
      );
    const base = latest
      ? baseOfRestored(latest, restored)
      : { work: { value: newDefinition(shape) } };
    return new EditSession(store, base, restored, kind === "Workflow" ? rename : undefined);
  });
  const { base, history, busy, conflict, mergedChanges, refused } = useSyncExternalStore(
    session.subscribe,
    () => session.state,
  );
  const stored =
    latest && (latest.revision ?? 0) >= (base.stored?.revision ?? 0) ? latest : base.stored;

  const work = history.now;
  const debounced = useDebouncedValue(work);
  const shown = work.typed && (work.yaml?.length ?? 0) > LONG_TEXT ? debounced : work;
  const { value, fault } = resolveWork(shown);
  const json = useMemo(() => toJson(value), [value]);
  const baseJson = useMemo(() => toJson(resolveWork(base.work).value), [base.work]);
  const dirty = work !== base.work && (shown !== work || Boolean(fault) || json !== baseJson);

  useEffect(() => {
    // Also when the work is clean again: until then, the session holds back what is newer.
    if (latest && (latest !== session.state.base.stored || !dirty)) void session.observe(latest);
  }, [session, latest, dirty]);
  if (restored && !dirty) setRestored(undefined);

  const local = useMemo(
    () => localProblems(schema, kind, value, base),
    [schema, kind, value, base],
  );
  const isCheckable = !readOnly && !fault && !local.length;
  const check = (text: string, signal?: AbortSignal) =>
    body(api.POST("/check", { params: { query: { kind } }, signal, ...textBody(text) }));
  const checked = useDebouncedQuery(`check ${kind}`, isCheckable ? json : null, check).data;
  const found = refused?.json === json ? refused.errors : checked?.problems;
  const problems: readonly Mistake[] = isCheckable ? (found ?? []) : local;

  const readable = fault ? fieldsOf(parsedYamlOf(shown).value) : value;
  const redacted = useMemo(() => findRedacted(schema, kind, readable), [schema, kind, readable]);
  // Until those are typed again the server is not asked, so it cannot name them anew.
  const [wereRedacted] = useState(redacted.map(({ path }) => path));
  const credentials = [...wereRedacted, ...(checked?.credentials ?? [])];
  const unsaved = useUnsavedWork({
    key: keyOf(address ?? stored?.name),
    from: restored,
    changed: useMemo(() => [work, base, checked], [work, base, checked]),
    take: session.unsaved,
    saved: () => session.idle().then(() => keyOf(address ?? session.state.base.stored?.name)),
    redact: (each) => redactSecrets(schema, kind, each, credentials, base.stored?.value),
  });

  const changes = useMemo(() => {
    function record(change: (now: Work) => Work) {
      const place = document.activeElement?.closest(TYPING);
      const step = place ? { place, time: Date.now() } : undefined;
      session.edit((old) => pushStep(old, change(old.now), step));
    }
    return {
      change: (change: (value: Fields) => Fields) => record((now) => withEdit(now, change)),
      type: (yaml: string) => record((now) => withYaml(now, yaml)),
    };
  }, [session]);

  const validate: Validate = async (value) => {
    const name = session.state.base.stored?.name;
    if (localProblems(schema, kind, value, session.state.base).length) return [];
    // Such a name cannot stand in an address, so the server would never hear of it.
    if (/^[^./]+$/.test(name ?? textOf(value.get("name")))) return undefined;
    return (await check(toJson(value))).problems;
  };
  function cacheSaved(saved?: StoredDefinition) {
    if (saved) cache.setQueryData(["stored", kind, saved.name], saved);
    return saved;
  }
  const read = () => store.read(stored?.name ?? "");

  return {
    ...{ schema, kind, shape, readOnly, stored, work, shown, value, fault, dirty, problems },
    ...{ restored, unsaved, redacted, conflict, mergedChanges, read },
    ...changes,
    notes: (isCheckable && checked?.notes) || [],
    refusals: refused?.count ?? 0,
    isBusy: busy > 0,
    /** Who has saved since the unsaved changes were begun. */
    newerAuthors:
      dirty && !busy && stored && base.stored && !deepEqual(stored.value, base.stored.value)
        ? authorsSince(base.stored, stored)
        : undefined,
    undo: history.past.length ? () => session.edit(undo) : undefined,
    redo: history.future.length ? () => session.edit(redo) : undefined,
    save: () => session.save(validate).then(cacheSaved),
    saveOnNewest: () => session.saveOnNewest(validate).then(cacheSaved),
    discard: session.discard,
    dismiss: session.dismiss,
    putMineBack: session.putMineBack,
    refetch: async () => session.observe(await read()),
    /** For a request that puts something else in the draft's place. */
    restart: (request: () => Promise<unknown>) => session.restart(() => request().then(read)),
  };
}

/** Restored work is an edit of what was stored then. If that is unknown, all that differs conflicts. */
function baseOfRestored(latest: StoredDefinition, restored?: UnsavedWork): Base {
  if (!restored || restored.revision === latest.revision) return baseOf(latest);
  return baseOf(restored.base ?? { ...latest, value: NO_FIELDS, revision: restored.revision });
}

function localProblems(schema: Schema, kind: string, value: Fields, base: Base): Mistake[] {
  const name = base.stored?.name;
  const [asStored = [], onNewest = asStored] = [base.stored?.value, base.onNewest].map(
    (each) => each && findAppliedChanges(value, each),
  );
  const isRenamed = name && kind !== "Workspace" && textOf(value.get("name")) !== name;
  const renamed = { path: ["name"], message: `its name cannot change; it is "${name}"` };
  return [
    ...findInvalidJson(value),
    ...findMissingMarks(schema, value),
    ...findRedacted(schema, kind, value),
    ...(asStored.length ? onNewest : []),
    ...(isRenamed ? [renamed] : []),
  ];
}

/** A table's page names the table in the address of its new declaration. */
function newDefinition(shape: Shape): Fields {
  const isNamed = ([key]: string[]) =>
    shape.title === "Table" && (key === "connection" || key === "table");
  return new Map([
    ...defaultFields(shape),
    ...[...new URLSearchParams(location.search)].filter(isNamed),
  ]);
}
