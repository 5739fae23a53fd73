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
  scrub: (work: Work) => { work: Work; dropped: boolean };
}

export function useKeeping({ key, from, changed, take, scrub }: Keeping) {
  const [isFull, setFull] = useState(false);
  const [own] = useState(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
  const id = `${key} ${own}`;
  const held = useRef(from?.id);
  const othersNow = () =>
    slotsAt(localStorage, key).filter((each) => ![id, held.current].includes(each.id));
  const [others, setOthers] = useState(othersNow);

  /** Whether all of it would outlive the page. */
  function keepNow(isOpen: boolean): boolean {
    const [kept, last] = [take(), held.current];
    const slot = kept && { ...kept, id, time: Date.now(), isOpen };
    const safe = slot && scrub(slot.work);
    let isStored = true;
    try {
      if (slot && safe) write(localStorage, { ...slot, work: safe.work });
    } catch {
      isStored = false;
    }
    // Without room, an older copy is better than none.
    if (isStored && last && last !== slot?.id) forget(last);
    if (isStored) held.current = slot?.id;
    if (slot) whole.set(id, { slot, isStored });
    else whole.delete(id);
    if (slot) sessionStorage.setItem(key, id);
    setFull(!isStored);
    return isStored && !safe?.dropped;
  }
  const keep = useEffectEvent(keepNow);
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
    keep(true);
    return () => {
      listening.abort();
      keep(false);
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
