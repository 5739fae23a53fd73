/** Unsaved work as text for the browser's storage, whatever state it is in. */

import type { Stored } from "../shelf";
import { Bare, isFields } from "./value";
import type { Work } from "./work";

export type Kept = {
  work: Work;
  /** The revision that it was begun from. */
  revision: number | null;
  /** What was stored at that revision, to tell its own changes from those of others. */
  base?: Stored;
  /** Saves of it that had no answer yet, so that none is taken for someone else's. */
  unanswered?: readonly Work[];
};

export const pack = (kept: Kept) =>
  JSON.stringify(kept, (_, value) => {
    if (value instanceof Bare) return { bare: value.text };
    return isFields(value) ? { fields: [...value] } : value;
  });

export const unpack = (text: string): Kept =>
  JSON.parse(text, (_, value) => {
    if (typeof value?.bare === "string") return new Bare(value.bare);
    return value?.fields ? new Map(value.fields) : value;
  });
