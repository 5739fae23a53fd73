/**
 * Keeps unsaved work: whole while the console is open, and without its secrets in the browser's
 * storage, so that it outlives the page.
 */
import { useEffect, useEffectEvent, useRef, useState, useSyncExternalStore } from "react";
import { useMe } from "../../api/me";
import { useWorkspace } from "../../api/workspace";
import type { Work } from "../model/work";
import { chooseSlot, type Slot, slotsAt, type UnsavedWork, writeSlot } from "./unsavedStorage";

const DEBOUNCE_MS = 300;

/** By the id of its slot. One that found no room in the storage is only here. */
const inMemory = new Map<string, { slot: Slot; isStored: boolean }>();
const switches = Object.assign(new EventTarget(), { count: 0 });

/** Each user of a browser has their own. */
export function useStorageKey(kind: string) {
  const [user, workspace] = [useMe().name, useWorkspace().name];
  return (name = "") => `headrace.unsaved ${JSON.stringify([user, workspace, kind, name])}`;
}

export function unsavedWorkAt(key: string): Slot | undefined {
  const own = sessionStorage.getItem(key);
  const unstored = inMemory.get(own ?? "");
  if (unstored && !unstored.isStored) return unstored.slot;
  const slot = chooseSlot(slotsAt(localStorage, key), own);
  return slot && (inMemory.get(slot.id)?.slot ?? slot);
}

/** Changes when an editor must start again, from other unsaved work. */
export const useSwitchCount = () => useSyncExternalStore(onSwitch, () => switches.count);

function onSwitch(changed: () => void) {
  switches.addEventListener("switch", changed);
  return () => switches.removeEventListener("switch", changed);
}

function forget(id: string) {
  inMemory.delete(id);
  localStorage.removeItem(id);
}

interface Options {
  key: string;
  /** What the editor began from, which it takes over. */
  from?: Slot;
  /** `take` is called when this has changed, and when the page goes. */
  changed: unknown;
  take: () => UnsavedWork | undefined;
  /** Resolves once no save is under way, with the key: a new definition has a name by then. */
  saved: () => Promise<string>;
  redact: (work: Work) => { work: Work; dropped: boolean };
}

export function useUnsavedWork({ key, from, changed, take, saved, redact }: Options) {
  const [isFull, setFull] = useState(false);
  const [own] = useState(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
  const id = `${key} ${own}`;
  const heldId = useRef(from?.id);
  const isShown = useRef(false);
  const othersNow = () =>
    slotsAt(localStorage, key).filter((each) => ![id, heldId.current].includes(each.id));
  const [others, setOthers] = useState(othersNow);

  /** Whether all of it would outlive the page. */
  function persistNow(isOpen: boolean, at = key): boolean {
    const id = `${at} ${own}`;
    const [work, last] = [take(), heldId.current];
    const slot = work && { ...work, id, time: Date.now(), isOpen };
    const safe = slot && redact(slot.work);
    let isStored = true;
    try {
      const unanswered = slot?.unanswered?.map((each) => redact(each).work);
      if (slot && safe) writeSlot(localStorage, { ...slot, work: safe.work, unanswered });
    } catch {
      isStored = false;
    }
    // Without room, an older copy is better than none.
    if (isStored && last && last !== slot?.id) forget(last);
    if (isStored) heldId.current = slot?.id;
    if (slot) inMemory.set(id, { slot, isStored });
    else inMemory.delete(id);
    if (slot) sessionStorage.setItem(at, id);
    setFull(!isStored);
    return isStored && !safe?.dropped;
  }
  const persist = useEffectEvent(persistNow);
  // A save may be answered after its page was left. What was kept is then an edit of that save.
  const leave = useEffectEvent(async () => {
    persistNow(false);
    const at = await saved();
    const isTakenOver = localStorage.getItem(heldId.current ?? "") === null;
    if (!isTakenOver && !isShown.current) persistNow(false, at);
  });
  const onStorage = useEffectEvent(({ key: changedKey, newValue }: StorageEvent) => {
    // Another tab has taken a copy of this work, which goes on here too.
    if (changedKey === id && newValue === null) persistNow(true);
    else if (changedKey?.startsWith(key)) setOthers(othersNow());
  });

  useEffect(() => {
    const timer = changed && setTimeout(() => persist(true), DEBOUNCE_MS);
    return () => clearTimeout(timer as number);
  }, [changed]);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("beforeunload", (event) => persist(true) || event.preventDefault(), {
      signal,
    });
    addEventListener("pagehide", () => persist(false), { signal });
    addEventListener("pageshow", () => persist(true), { signal });
    addEventListener("storage", (event) => onStorage(event), { signal });
    isShown.current = true;
    persist(true);
    return () => {
      listening.abort();
      isShown.current = false;
      void leave();
    };
  }, []);

  return {
    isFull,
    /** Unsaved work on the same definition, from other tabs. */
    others,
    /** What is here now is then among the others. */
    switchTo(other: Slot) {
      persistNow(false);
      sessionStorage.setItem(key, other.id);
      switches.count++;
      switches.dispatchEvent(new Event("switch"));
    },
  };
}
