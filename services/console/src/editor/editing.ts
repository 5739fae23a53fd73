/** One definition while it is edited: its history, its problems, and saving it. */
import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { body } from "../api/client";
import { useApi, useCan } from "../api/workspace";
import { useAsked, usePaused } from "./asking";
import type { Mistake } from "./forms/form";
import { keptAt, useKeeping, useKeys } from "./keeping";
import { outline } from "./model/jobs";
import { unreadIn } from "./model/json";
import { type Rename, same } from "./model/merge";
import type { Kept } from "./model/packing";
import { withJobRenamed } from "./model/renaming";
import { leftOutOf, scrubbed } from "./model/scrubbing";
import { blank, type Schema } from "./model/shapes";
import { type Fields, fieldsOf, NO_FIELDS, textOf, toJson } from "./model/value";
import { done, edited, readingOf, redone, settle, typed, undone, type Work } from "./model/work";
import { type Base, baseOf, Session, type Vet } from "./session";
import { asText, authorsSince, type Stored, shelfOf } from "./shelf";

export type Editing = ReturnType<typeof useEditing>;

const LONG_TEXT = 20_000;
const TYPING = "input:not([type=checkbox]), textarea, [data-typing]";

export function useEditing(schema: Schema, kind: string, address?: string, latest?: Stored) {
  const [api, cache, keyOf] = [useApi(), useQueryClient(), useKeys(kind)];
  const readOnly = !useCan("editor");
  const shape = schema.kinds[kind] ?? {};
  const shelf = shelfOf(api, kind, shape);
  const [kept, setKept] = useState(() => (readOnly ? undefined : keptAt(keyOf(address))));
  const [session] = useState(() => {
    const rename: Rename = (workflow, old, name) =>
      withJobRenamed(
        schema,
        workflow,
        outline(workflow).findIndex((job) => job.name === old),
        name,
      );
    const base = latest ? baseOfKept(latest, kept) : { work: { value: blank(shape) } };
    return new Session(shelf, base, kept, kind === "Workflow" ? rename : undefined);
  });
  const { base, history, busy, question, takenIn, refused } = useSyncExternalStore(
    session.subscribe,
    () => session.state,
  );
  const stored =
    latest && (latest.revision ?? 0) >= (base.stored?.revision ?? 0) ? latest : base.stored;

  const work = history.now;
  const paused = usePaused(work);
  const shown = work.typed && (work.yaml?.length ?? 0) > LONG_TEXT ? paused : work;
  const { value, fault } = settle(shown);
  const json = useMemo(() => toJson(value), [value]);
  const baseJson = useMemo(() => toJson(settle(base.work).value), [base.work]);
  const dirty = work !== base.work && (shown !== work || Boolean(fault) || json !== baseJson);

  useEffect(() => {
    // Also when the work is clean again: until then, the session holds back what is newer.
    if (latest && (latest !== session.state.base.stored || !dirty)) void session.observe(latest);
  }, [session, latest, dirty]);
  if (kept && !dirty) setKept(undefined);

  const local = useMemo(
    () => ownProblems(schema, kind, value, stored?.name),
    [schema, kind, value, stored?.name],
  );
  const isCheckable = !readOnly && !fault && !local.length;
  const check = (text: string, signal?: AbortSignal) =>
    body(api.POST("/check", { params: { query: { kind } }, signal, ...asText(text) }));
  const checked = useAsked(`check ${kind}`, isCheckable ? json : null, check).data;
  const found = refused?.json === json ? refused.errors : checked?.problems;
  const problems: readonly Mistake[] = isCheckable ? (found ?? []) : local;

  const legible = fault ? fieldsOf(readingOf(shown).value) : value;
  const leftOut = useMemo(() => leftOutOf(schema, kind, legible), [schema, kind, legible]);
  // Until those are typed again the server is not asked, so it cannot name them anew.
  const [wereLeftOut] = useState(leftOut.map(({ path }) => path));
  const credentials = [...wereLeftOut, ...(checked?.credentials ?? [])];
  const keeping = useKeeping({
    key: keyOf(address ?? stored?.name),
    from: kept,
    changed: useMemo(() => [work, base, checked], [work, base, checked]),
    take: session.unsaved,
    saved: () => session.idle().then(() => keyOf(address ?? session.state.base.stored?.name)),
    scrub: (each) => scrubbed(schema, kind, each, credentials, base.stored?.value),
  });

  const changes = useMemo(() => {
    function record(change: (now: Work) => Work) {
      const place = document.activeElement?.closest(TYPING);
      const step = place ? { place, time: Date.now() } : undefined;
      session.edit((old) => done(old, change(old.now), step));
    }
    return {
      change: (change: (value: Fields) => Fields) => record((now) => edited(now, change)),
      type: (yaml: string) => record((now) => typed(now, yaml)),
    };
  }, [session]);

  const vet: Vet = async (value) => {
    const name = session.state.base.stored?.name;
    if (ownProblems(schema, kind, value, name).length) return [];
    // Such a name cannot stand in an address, so the server would never hear of it.
    if (/^[^./]+$/.test(name ?? textOf(value.get("name")))) return undefined;
    return (await check(toJson(value))).problems;
  };
  function shared(saved?: Stored) {
    if (saved) cache.setQueryData(["stored", kind, saved.name], saved);
    return saved;
  }
  const read = () => shelf.read(stored?.name ?? "");

  return {
    ...{ schema, kind, shape, readOnly, stored, work, shown, value, fault, dirty, problems },
    ...{ kept, keeping, leftOut, question, takenIn, read },
    ...changes,
    notes: (isCheckable && checked?.notes) || [],
    refusals: refused?.count ?? 0,
    isBusy: busy > 0,
    /** Who has saved since the unsaved changes were begun. */
    ahead:
      dirty && !busy && stored && base.stored && !same(stored.value, base.stored.value)
        ? authorsSince(base.stored, stored)
        : undefined,
    undo: history.past.length ? () => session.edit(undone) : undefined,
    redo: history.future.length ? () => session.edit(redone) : undefined,
    save: () => session.save(vet).then(shared),
    saveOnNewest: () => session.saveOnNewest(vet).then(shared),
    discard: session.discard,
    dismiss: session.dismiss,
    putMineBack: session.putMineBack,
    reread: async () => session.observe(await read()),
    /** For a request that puts something else in the draft's place. */
    restart: (request: () => Promise<unknown>) => session.restart(() => request().then(read)),
  };
}

/** Kept work is an edit of what was stored then. If that is unknown, all that differs conflicts. */
function baseOfKept(latest: Stored, kept?: Kept): Base {
  if (!kept || kept.revision === latest.revision) return baseOf(latest);
  return baseOf(kept.base ?? { ...latest, value: NO_FIELDS, revision: kept.revision });
}

function ownProblems(schema: Schema, kind: string, value: Fields, name?: string): Mistake[] {
  const isRenamed = name && kind !== "Workspace" && textOf(value.get("name")) !== name;
  const renamed = { path: ["name"], message: `its name cannot change; it is "${name}"` };
  return [...unreadIn(value), ...leftOutOf(schema, kind, value), ...(isRenamed ? [renamed] : [])];
}
