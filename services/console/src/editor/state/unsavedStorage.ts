/** Unsaved work in the browser's storage. Each editor writes a slot of its own, so tabs never clash. */

import { deserialize, serialize } from "../model/value";
import type { Work } from "../model/work";
import type { StoredDefinition } from "./definitionStore";

export type UnsavedWork = {
  work: Work;
  /** The revision that it was begun from. */
  revision: number | null;
  /** What was stored at that revision, to tell its own changes from those of others. */
  base?: StoredDefinition;
  /** Saves of it that had no answer yet, so that none is taken for someone else's. */
  unanswered?: readonly Work[];
};

export type Slot = UnsavedWork & {
  /** Its key in the storage: that of the definition, and then its own part. */
  id: string;
  time: number;
  /** An editor is at work on it, unless its tab has crashed. */
  isOpen: boolean;
};

/** Newest first. */
export function slotsAt(storage: Storage, key: string): Slot[] {
  return Object.keys(storage)
    .filter((id) => id.startsWith(`${key} `))
    .map((id) => deserialize<Slot>(storage.getItem(id) ?? ""))
    .sort((one, other) => other.time - one.time);
}

export const writeSlot = (storage: Storage, slot: Slot) =>
  storage.setItem(slot.id, serialize(slot));

/** The one that this tab had, or else the newest that no other tab is at work on. */
export const chooseSlot = (slots: Slot[], own: string | null) =>
  slots.find(({ id }) => id === own) ?? slots.find(({ isOpen }) => !isOpen);
