/**
 * One definition's edits, and how they meet what is stored. Reads and saves take turns, so that one's
 * own never conflict. What others have saved is merged into the work and into every step of its undo.
 */
import { hasStatus, Problem } from "../../api/problems";
import { changedPaths } from "../model/changedPaths";
import { deepEqual, merge, type Rename, type Side } from "../model/merge";
import type { Mistake } from "../model/shapes";
import { type Fields, NO_FIELDS, type Path, SEALED, textOf, toJson } from "../model/value";
import {
  type History,
  pushStep,
  rebaseHistory,
  resolveWork,
  startHistory,
  type Work,
  withEdit,
  withYaml,
  yamlOf,
} from "../model/work";
import {
  type Author,
  authorsSince,
  type DefinitionStore,
  isDraftLost,
  type StoredDefinition,
} from "./definitionStore";
import type { UnsavedWork } from "./unsavedStorage";

/** What the work is an edit of: as the server has it, and as it was typed. */
export type Base = {
  stored?: StoredDefinition;
  work: Work;
  /** The stored draft with the newer versions in it, once those are merged into the work. */
  onNewest?: Fields;
};

type Theirs = { authors: Author[]; places: Path[] };
/** Both sides, each with all the changes that are not in conflict. */
export type ConflictSides = Theirs & Record<Side, Fields>;
type MergedChanges = Theirs & {
  /** They discarded or replaced the draft that was being edited. */
  isDraftLost?: boolean;
  /** The conflict in which the user chose theirs. */
  yielded?: ConflictSides;
};
/** A side, or YAML that combines them. None puts the choice off. */
export type Resolution = Side | { yaml: string } | undefined;
/** Without `sides`, the definition was deleted. `refusal` is what the server said of that. */
export type PendingConflict = {
  sides?: ConflictSides;
  refusal?: string;
  answer: (choice: Resolution) => void;
};
/** The mistakes that keep a value from being sent. An empty list: those that the page shows. */
export type Validate = (value: Fields) => Promise<readonly Mistake[] | undefined>;

interface SessionState {
  base: Base;
  history: History;
  /** Saves that may have arrived, although no answer has. */
  unanswered: readonly Work[];
  /** How many reads and saves are under way, or wait. */
  busy: number;
  conflict?: PendingConflict;
  mergedChanges?: MergedChanges;
  refused?: { json: string; errors: readonly Mistake[]; count: number };
}

export const baseOf = (stored: StoredDefinition): Base => ({
  stored,
  work: { value: stored.value },
});

export class EditSession {
  state: SessionState;
  private readonly listeners = new Set<() => void>();
  private queue: Promise<unknown> = Promise.resolve();
  /** The version whose changes are in the work, but not yet in the draft. */
  private mergedVersion?: number | null;

  constructor(
    private readonly store: DefinitionStore,
    base: Base,
    restored?: Pick<UnsavedWork, "work" | "unanswered">,
    private readonly rename?: Rename,
  ) {
    const first = startHistory(base.work);
    const history = restored ? pushStep(first, restored.work) : first;
    this.state = { base, history, unanswered: restored?.unanswered ?? [], busy: 0 };
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  edit = (change: (history: History) => History) =>
    this.set({ history: change(this.state.history) });

  dismiss = () => this.set({ mergedChanges: undefined });

  /** What another editor needs to go on from here, if all is not saved. */
  unsaved = (): UnsavedWork | undefined => {
    const { base, history, unanswered } = this.state;
    const revision = base.stored?.revision ?? null;
    const isUnsaved = this.isDirty() || unanswered.length > 0;
    return isUnsaved ? { work: history.now, revision, base: base.stored, unanswered } : undefined;
  };

  /** Resolves when the reads and saves that are under way have ended. */
  idle = () => this.queue;

  /** Drops the unsaved changes. It can be undone. */
  discard = () => {
    this.mergedVersion = undefined;
    this.set({ history: pushStep(this.state.history, this.state.base.work), unanswered: [] });
  };

  /** Goes back on having chosen theirs. Undo does not, since it never takes back another's work. */
  putMineBack = () => {
    const { mine, theirs: base } = this.state.mergedChanges?.yielded ?? {};
    if (!mine || !base) return;
    const again = (theirs: Fields) => merge({ base, mine, theirs }, "mine").value;
    this.edit((history) => pushStep(history, withEdit(history.now, again)));
    this.dismiss();
  };

  /** Without a result it was refused or put off, and the page says why. */
  save = (validate: Validate) => this.enqueue(() => this.saveNow(validate));

  /** Saves a draft that also holds what the versions made since it was begun have changed. */
  saveOnNewest = (validate: Validate) =>
    this.enqueue(async () => {
      let stored = await this.saveNow(validate);
      while (stored && isBehind(stored)) {
        stored = (await this.mergeVersions(stored)) ? await this.saveNow(validate) : undefined;
      }
      return stored;
    });

  /** What was read in passing. While there are unsaved changes, it waits for their save. */
  observe = (newest: StoredDefinition) =>
    this.enqueue(async () => {
      if (this.recognise(newest)) return;
      const { base, history } = this.state;
      const isQuiet = !this.isDirty() || deepEqual(resolveWork(history.now).value, newest.value);
      if (isQuiet && (newest.revision ?? 0) >= (base.stored?.revision ?? 0)) {
        if (!resolveWork(history.now).fault) await this.mergeIn(newest);
      }
    });

  /** Starts afresh from the result of the user's own change, such as discarding the draft. */
  restart = (change: () => Promise<StoredDefinition>) =>
    this.enqueue(async () => {
      const base = baseOf(await change());
      this.mergedVersion = undefined;
      this.set({
        base,
        history: startHistory(base.work),
        unanswered: [],
        mergedChanges: undefined,
      });
    });

  private set(change: Partial<SessionState>) {
    this.state = { ...this.state, ...change };
    for (const listener of this.listeners) listener();
  }

  private enqueue<T>(task: () => Promise<T>): Promise<T> {
    this.set({ busy: this.state.busy + 1 });
    const result = this.queue.then(task).finally(() => this.set({ busy: this.state.busy - 1 }));
    this.queue = result.catch(() => {}); // the caller hears of it
    return result;
  }

  private isDirty(): boolean {
    const { value, fault } = resolveWork(this.state.history.now);
    return Boolean(fault) || toJson(value) !== toJson(resolveWork(this.state.base.work).value);
  }

  private refuse(errors: readonly Mistake[], work = this.state.history.now): undefined {
    const count = (this.state.refused?.count ?? 0) + 1;
    this.set({ refused: { json: toJson(resolveWork(work).value), errors, count } });
  }

  private ask(about: Omit<PendingConflict, "answer">): Promise<Resolution> {
    return new Promise<Resolution>((answer) =>
      this.set({ conflict: { ...about, answer } }),
    ).finally(() => this.set({ conflict: undefined }));
  }

  private async saveNow(validate: Validate): Promise<StoredDefinition | undefined> {
    const isSaved = () =>
      this.state.base.stored?.revision && !this.isDirty() && !this.mergedVersion;
    // Even with nothing to write: what is run or submitted next must be what the page shows.
    if (isSaved() && !(await this.catchUp())) return undefined;
    if (isSaved()) return this.state.base.stored;

    const [{ stored }, work] = [this.state.base, this.state.history.now];
    const { value, fault } = resolveWork(work);
    const mistakes = fault ? [] : await validate(value);
    if (mistakes) return this.refuse(mistakes, work);
    const name = stored?.name ?? textOf(value.get("name"));
    const terms = { revision: stored?.revision ?? null, rebase: Boolean(this.mergedVersion) };
    const { unanswered } = this.state;
    this.set({ unanswered: [...unanswered, work] });
    try {
      return this.markSaved(work, await this.store.write(name, toJson(value), terms));
    } catch (error) {
      if (error instanceof Problem && error.status >= 400 && error.status < 500) {
        this.set({ unanswered });
      }
      if (hasStatus(error, 422)) return this.refuse(error.errors, work);
      if (!hasStatus(error, 412)) throw error;
      if (await this.catchUp(name, error.message)) return this.saveNow(validate);
      if (stored) return undefined;
      const message = `${error.message}. Choose another name`;
      return this.refuse([{ path: ["name"], message }], work);
    }
  }

  /** What was typed stays as it is, but for passwords: those are references to secrets now. */
  private markSaved(sent: Work, stored: StoredDefinition): StoredDefinition {
    this.mergedVersion = undefined;
    const base = resolveWork(sent).value;
    const json = toJson(base);
    const references = toJson(stored.value).match(SEALED) ?? [];
    if (references.every((each) => json.includes(each))) {
      const history = { ...this.state.history, last: undefined };
      this.set({ base: { stored, work: sent }, history, unanswered: [] });
      return stored;
    }
    const history = rebaseHistory(this.state.history, (work) => {
      const { value: mine, fault } = resolveWork(work);
      if (fault) return work;
      const { value } = merge({ base, mine, theirs: stored.value }, "mine");
      return {
        value,
        yaml: work.yaml?.includes("#") ? yamlOf({ value, yaml: work.yaml }) : undefined,
      };
    });
    this.set({ base: baseOf(stored), history, unanswered: [] });
    return stored;
  }

  /** Whether it is what an unanswered save has made, which then counts as answered. */
  private recognise(newest: StoredDefinition): boolean {
    const { base, unanswered } = this.state;
    const isNewer = (newest.revision ?? 0) > (base.stored?.revision ?? 0);
    const sent =
      isNewer && unanswered.find((each) => deepEqual(newest.value, resolveWork(each).value));
    return Boolean(sent && this.markSaved(sent, newest));
  }

  /** Reads what is stored now, and merges it. Answers whether saving can go on. */
  private async catchUp(name = this.state.base.stored?.name ?? "", refusal?: string) {
    const newest = await this.store.read(name).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (newest && this.recognise(newest)) return true;
    const { base } = this.state;
    if (!base.stored) return false;
    if (newest) return this.mergeIn(newest);
    if (!(await this.ask({ refusal }))) return false;
    this.set({ base: { ...base, stored: { ...base.stored, revision: null } } });
    return true;
  }

  private async mergeIn(newest: StoredDefinition): Promise<boolean> {
    const { stored: old = newest, work } = this.state.base;
    if (old.revision !== newest.revision) this.mergedVersion = undefined;
    if (deepEqual(old.value, newest.value)) {
      this.set({ base: { stored: newest, work } });
      return true;
    }
    const origin = { authors: authorsSince(old, newest), isDraftLost: isDraftLost(old, newest) };
    return this.combine(old.value, newest.value, origin, baseOf(newest));
  }

  private async mergeVersions({ name, draft, version }: StoredDefinition): Promise<boolean> {
    const begunFrom = draft?.basedOn;
    const [old, newest, authors] = await Promise.all([
      begunFrom ? this.store.readVersion(name, begunFrom) : NO_FIELDS,
      this.store.readVersion(name, version ?? 0),
      this.store.authorsAfter(name, begunFrom ?? 0),
    ]);
    const { base } = this.state;
    const sides = { base: old, mine: base.stored?.value ?? old, theirs: newest };
    const onNewest = merge(sides, "theirs", this.rename).value;
    if (!(await this.combine(old, newest, { authors }, { ...base, onNewest }))) return false;
    this.mergedVersion = version;
    return true;
  }

  /** Makes the change from `base` to `theirs` in the work, which is then an edit of `next`. */
  private async combine(
    base: Fields,
    theirs: Fields,
    origin: Omit<MergedChanges, "places">,
    next: Base,
  ) {
    if (resolveWork(this.state.history.now).fault) return Boolean(this.refuse([]));
    const [asTyped, asStored] = [
      resolveWork(this.state.base.work).value,
      this.state.base.stored?.value,
    ];
    const merged = (work: Work, winner: Side) => {
      // The server spells some things its own way, and that is nobody's change.
      const spelling = {
        base: asTyped,
        mine: resolveWork(work).value,
        theirs: asStored ?? asTyped,
      };
      return merge({ base, mine: merge(spelling, "mine").value, theirs }, winner, this.rename);
    };
    const moved = (work: Work, winner: Side) => withEdit(work, () => merged(work, winner).value);

    const { value: mine, conflicts: places } = merged(this.state.history.now, "mine");
    const sides = places.length
      ? { ...origin, places, mine, theirs: merged(this.state.history.now, "theirs").value }
      : undefined;
    const choice = sides ? await this.ask({ sides }) : "theirs";
    if (!choice) return false;

    const { now } = this.state.history;
    let history = rebaseHistory(this.state.history, (work) => moved(work, "theirs"));
    if (choice !== "theirs") {
      const own = moved(now, "mine");
      history = pushStep(history, choice === "mine" ? own : withYaml(own, choice.yaml));
    }
    // Where the user has kept their own, nothing was merged.
    const changed = new Set(changedPaths(base, theirs).map(String));
    const taken = changedPaths(resolveWork(now).value, resolveWork(history.now).value).filter(
      (place) => changed.has(String(place)),
    );
    const yielded = choice === "theirs" ? sides : undefined;
    const mergedChanges = taken.length
      ? joined(this.state.mergedChanges, { ...origin, places: taken, yielded })
      : this.state.mergedChanges;
    this.set({ base: next, history, mergedChanges, unanswered: [] });
    return true;
  }
}

const isBehind = ({ draft, version }: StoredDefinition) =>
  draft && version && draft.basedOn !== version;

/** Earlier merges stay in the notice until it is dismissed. */
const joined = (old: MergedChanges | undefined, next: MergedChanges): MergedChanges => ({
  authors: [...(old?.authors ?? []), ...next.authors],
  places: [...(old?.places ?? []), ...next.places],
  isDraftLost: old?.isDraftLost || next.isDraftLost,
  yielded: next.yielded ?? old?.yielded,
});
