/**
 * Keeps unsaved work: whole while the console is open, and without its secrets in the browser's
 * storage, so that it outlives the page.
 */
import { useEffect, useEffectEvent, useRef, useState, useSyncExternalStore } from "react";
import { useMe } from "../api/me";
import { useWorkspace } from "../api/workspace";
import type { Kept } from "./model/packing";
import { chosenOf, type Slot, slotsAt, write } from "./model/slots";
import type { Work } from "./model/work";

const PAUSE = 300;

/** By the id of its slot. One that found no room in the storage is only here. */
const whole = new Map<string, { slot: Slot; isStored: boolean }>();
const switches = Object.assign(new EventTarget(), { count: 0 });

/** Each user of a browser has their own. */
export function useKeys(kind: string) {
  const [user, workspace] = [useMe().name, useWorkspace().name];
  return (name = "") => `headrace.unsaved ${JSON.stringify([user, workspace, kind, name])}`;
}

export function keptAt(key: string): Slot | undefined {
  const own = sessionStorage.getItem(key);
  const unstored = whole.get(own ?? "");
  if (unstored && !unstored.isStored) return unstored.slot;
  const slot = chosenOf(slotsAt(localStorage, key), own);
  return slot && (whole.get(slot.id)?.slot ?? slot);
}

/** Changes when an editor must begin anew, from other kept work. */
export const useSwitches = () => useSyncExternalStore(onSwitch, () => switches.count);

function onSwitch(changed: () => void) {
  switches.addEventListener("switch", changed);
  return () => switches.removeEventListener("switch", changed);
}

function forget(id: string) {
  whole.delete(id);
  localStorage.removeItem(id);
}

interface Keeping {
  key: string;
  /** What the editor began from, which it takes over. */
  from?: Slot;
  /** `take` is asked when this has changed, and when the page goes. */
  changed: unknown;
  take: () => Kept | undefined;
  /** Resolves once no save is under way, with the key: a new definition has a name by then. */
  saved: () => Promise<string>;
  scrub: (work: Work) => { work: Work; dropped: boolean };
}

export function useKeeping({ key, from, changed, take, saved, scrub }: Keeping) {
  const [isFull, setFull] = useState(false);
  const [own] = useState(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
  const id = `${key} ${own}`;
  const held = useRef(from?.id);
  const isShown = useRef(false);
  const othersNow = () =>
    slotsAt(localStorage, key).filter((each) => ![id, held.current].includes(each.id));
  const [others, setOthers] = useState(othersNow);

  /** Whether all of it would outlive the page. */
  function keepNow(isOpen: boolean, at = key): boolean {
    const id = `${at} ${own}`;
    const [kept, last] = [take(), held.current];
    const slot = kept && { ...kept, id, time: Date.now(), isOpen };
    const safe = slot && scrub(slot.work);
    let isStored = true;
    try {
      const unanswered = slot?.unanswered?.map((each) => scrub(each).work);
      if (slot && safe) write(localStorage, { ...slot, work: safe.work, unanswered });
    } catch {
      isStored = false;
    }
    // Without room, an older copy is better than none.
    if (isStored && last && last !== slot?.id) forget(last);
    if (isStored) held.current = slot?.id;
    if (slot) whole.set(id, { slot, isStored });
    else whole.delete(id);
    if (slot) sessionStorage.setItem(at, id);
    setFull(!isStored);
    return isStored && !safe?.dropped;
  }
  const keep = useEffectEvent(keepNow);
  // A save may be answered after its page was left. What was kept is then an edit of that save.
  const leave = useEffectEvent(async () => {
    keepNow(false);
    const at = await saved();
    const isTakenOver = localStorage.getItem(held.current ?? "") === null;
    if (!isTakenOver && !isShown.current) keepNow(false, at);
  });
  const heard = useEffectEvent(({ key: changedKey, newValue }: StorageEvent) => {
    // Another tab has taken a copy of this work, which goes on here too.
    if (changedKey === id && newValue === null) keepNow(true);
    else if (changedKey?.startsWith(key)) setOthers(othersNow());
  });

  useEffect(() => {
    const timer = changed && setTimeout(() => keep(true), PAUSE);
    return () => clearTimeout(timer as number);
  }, [changed]);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("beforeunload", (event) => keep(true) || event.preventDefault(), { signal });
    addEventListener("pagehide", () => keep(false), { signal });
    addEventListener("pageshow", () => keep(true), { signal });
    addEventListener("storage", (event) => heard(event), { signal });
    isShown.current = true;
    keep(true);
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
      keepNow(false);
      sessionStorage.setItem(key, other.id);
      switches.count++;
      switches.dispatchEvent(new Event("switch"));
    },
  };
}
