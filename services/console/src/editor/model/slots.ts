/** Unsaved work in the browser's storage. Each editor writes a slot of its own, so tabs never clash. */

import { type Kept, pack, unpack } from "./packing";

export type Slot = Kept & {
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
    .map((id) => unpack(storage.getItem(id) ?? "") as Slot)
    .sort((one, other) => other.time - one.time);
}

export const write = (storage: Storage, slot: Slot) => storage.setItem(slot.id, pack(slot));

/** The one that this tab had, or else the newest that no other tab is at work on. */
export const chosenOf = (slots: Slot[], own: string | null) =>
  slots.find(({ id }) => id === own) ?? slots.find(({ isOpen }) => !isOpen);
