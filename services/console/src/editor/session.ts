/**
 * One definition's edits, and how they meet what is stored. Reads and saves take turns, so that one's
 * own never conflict. What others have saved is merged into the work and into every step of its undo.
 */
import { Problem } from "../api/client";
import type { Mistake } from "./forms/form";
import { merge, type Rename, type Side, same } from "./model/merge";
import type { Kept } from "./model/packing";
import { changedPlaces } from "./model/places";
import { type Fields, NO_FIELDS, type Path, textOf, toJson } from "./model/value";
import {
  begun,
  done,
  edited,
  type History,
  rebased,
  settle,
  typed,
  type Work,
  yamlOf,
} from "./model/work";
import { type Author, authorsSince, isDraftLost, type Shelf, type Stored } from "./shelf";

/** What the work is an edit of: as the server has it, and as it was typed. */
export type Base = { stored?: Stored; work: Work };

type Theirs = { authors: Author[]; places: Path[] };
/** Both sides, each with all the changes that are not in conflict. */
export type Versus = Theirs & Record<Side, Fields>;
export type TakenIn = Theirs & {
  /** They discarded or replaced the draft that was being edited. */
  isDraftLost?: boolean;
  /** The conflict in which the user chose theirs. */
  yielded?: Versus;
};
/** A side, or YAML that combines them. None puts the choice off. */
export type Choice = Side | { yaml: string } | undefined;
/** Without `versus`, the definition was deleted. `refusal` is what the server said of that. */
export type Question = { versus?: Versus; refusal?: string; answer: (choice: Choice) => void };
/** The mistakes that keep a value from being sent. An empty list: those that the page shows. */
export type Vet = (value: Fields) => Promise<readonly Mistake[] | undefined>;

export interface State {
  base: Base;
  history: History;
  /** Saves that may have arrived, although no answer has. */
  unanswered: readonly Work[];
  /** How many reads and saves are under way, or wait. */
  busy: number;
  question?: Question;
  takenIn?: TakenIn;
  refused?: { json: string; errors: readonly Mistake[]; count: number };
}

const SEALED = /\$\{secret\.sealed\.[^}]*\}/g;
const hasStatus = (error: unknown, status: number): error is Problem =>
  error instanceof Problem && error.status === status;

export const baseOf = (stored: Stored): Base => ({ stored, work: { value: stored.value } });

export class Session {
  state: State;
  private readonly listeners = new Set<() => void>();
  private turn: Promise<unknown> = Promise.resolve();
  /** The version whose changes are in the work, but not yet in the draft. */
  private mergedVersion?: number | null;

  constructor(
    private readonly shelf: Shelf,
    base: Base,
    kept?: Pick<Kept, "work" | "unanswered">,
    private readonly rename?: Rename,
  ) {
    const first = begun(base.work);
    const history = kept ? done(first, kept.work) : first;
    this.state = { base, history, unanswered: kept?.unanswered ?? [], busy: 0 };
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  edit = (change: (history: History) => History) =>
    this.set({ history: change(this.state.history) });

  dismiss = () => this.set({ takenIn: undefined });

  /** What another editor needs to go on from here, if all is not saved. */
  unsaved = (): Kept | undefined => {
    const { base, history, unanswered } = this.state;
    const revision = base.stored?.revision ?? null;
    const isUnsaved = this.isDirty() || unanswered.length > 0;
    return isUnsaved ? { work: history.now, revision, base: base.stored, unanswered } : undefined;
  };

  /** Resolves when the reads and saves that are under way have ended. */
  idle = () => this.turn;

  /** Drops the unsaved changes. It can be undone. */
  discard = () => {
    this.mergedVersion = undefined;
    this.set({ history: done(this.state.history, this.state.base.work), unanswered: [] });
  };

  /** Goes back on having chosen theirs. Undo does not, since it never takes back another's work. */
  putMineBack = () => {
    const { mine, theirs: base } = this.state.takenIn?.yielded ?? {};
    if (!mine || !base) return;
    const again = (theirs: Fields) => merge({ base, mine, theirs }, "mine").value;
    this.edit((history) => done(history, edited(history.now, again)));
    this.dismiss();
  };

  /** Without a result it was refused or put off, and the page says why. */
  save = (vet: Vet) => this.inTurn(() => this.saved(vet));

  /** Saves a draft that also holds what the versions made since it was begun have changed. */
  saveOnNewest = (vet: Vet) =>
    this.inTurn(async () => {
      let stored = await this.saved(vet);
      while (stored && isBehind(stored)) {
        stored = (await this.takeInVersions(stored)) ? await this.saved(vet) : undefined;
      }
      return stored;
    });

  /** What was read in passing. While there are unsaved changes, it waits for their save. */
  observe = (newest: Stored) =>
    this.inTurn(async () => {
      if (this.recognise(newest)) return;
      const { base, history } = this.state;
      const isQuiet = !this.isDirty() || same(settle(history.now).value, newest.value);
      if (isQuiet && (newest.revision ?? 0) >= (base.stored?.revision ?? 0)) {
        if (!settle(history.now).fault) await this.takeIn(newest);
      }
    });

  /** Starts afresh from the result of the user's own change, such as discarding the draft. */
  restart = (change: () => Promise<Stored>) =>
    this.inTurn(async () => {
      const base = baseOf(await change());
      this.mergedVersion = undefined;
      this.set({ base, history: begun(base.work), unanswered: [], takenIn: undefined });
    });

  private set(change: Partial<State>) {
    this.state = { ...this.state, ...change };
    for (const listener of this.listeners) listener();
  }

  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    this.set({ busy: this.state.busy + 1 });
    const result = this.turn.then(task).finally(() => this.set({ busy: this.state.busy - 1 }));
    this.turn = result.catch(() => {}); // the caller hears of it
    return result;
  }

  private isDirty(): boolean {
    const { value, fault } = settle(this.state.history.now);
    return Boolean(fault) || toJson(value) !== toJson(settle(this.state.base.work).value);
  }

  private refuse(errors: readonly Mistake[], work = this.state.history.now): undefined {
    const count = (this.state.refused?.count ?? 0) + 1;
    this.set({ refused: { json: toJson(settle(work).value), errors, count } });
  }

  private ask(about: Omit<Question, "answer">): Promise<Choice> {
    return new Promise<Choice>((answer) => this.set({ question: { ...about, answer } })).finally(
      () => this.set({ question: undefined }),
    );
  }

  private async saved(vet: Vet): Promise<Stored | undefined> {
    const isSaved = () =>
      this.state.base.stored?.revision && !this.isDirty() && !this.mergedVersion;
    // Even with nothing to write: what is run or submitted next must be what the page shows.
    if (isSaved() && !(await this.catchUp())) return undefined;
    if (isSaved()) return this.state.base.stored;

    const [{ stored }, work] = [this.state.base, this.state.history.now];
    const { value, fault } = settle(work);
    const mistakes = fault ? [] : await vet(value);
    if (mistakes) return this.refuse(mistakes, work);
    const name = stored?.name ?? textOf(value.get("name"));
    const terms = { revision: stored?.revision ?? null, anew: Boolean(this.mergedVersion) };
    const { unanswered } = this.state;
    this.set({ unanswered: [...unanswered, work] });
    try {
      return this.landed(work, await this.shelf.write(name, toJson(value), terms));
    } catch (error) {
      if (error instanceof Problem && error.status >= 400 && error.status < 500) {
        this.set({ unanswered });
      }
      if (hasStatus(error, 422)) return this.refuse(error.errors, work);
      if (!hasStatus(error, 412)) throw error;
      if (await this.catchUp(name, error.message)) return this.saved(vet);
      if (stored) return undefined;
      const message = `${error.message}. Choose another name`;
      return this.refuse([{ path: ["name"], message }], work);
    }
  }

  /** What was typed stays as it is, but for passwords: those are references to secrets now. */
  private landed(sent: Work, stored: Stored): Stored {
    this.mergedVersion = undefined;
    const base = settle(sent).value;
    const json = toJson(base);
    const references = toJson(stored.value).match(SEALED) ?? [];
    if (references.every((each) => json.includes(each))) {
      const history = { ...this.state.history, last: undefined };
      this.set({ base: { stored, work: sent }, history, unanswered: [] });
      return stored;
    }
    const history = rebased(this.state.history, (work) => {
      const { value: mine, fault } = settle(work);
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
  private recognise(newest: Stored): boolean {
    const { base, unanswered } = this.state;
    const isNewer = (newest.revision ?? 0) > (base.stored?.revision ?? 0);
    const sent = isNewer && unanswered.find((each) => same(newest.value, settle(each).value));
    return Boolean(sent && this.landed(sent, newest));
  }

  /** Reads what is stored now, and takes it in. Answers whether saving can go on. */
  private async catchUp(name = this.state.base.stored?.name ?? "", refusal?: string) {
    const newest = await this.shelf.read(name).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (newest && this.recognise(newest)) return true;
    const { base } = this.state;
    if (!base.stored) return false;
    if (newest) return this.takeIn(newest);
    if (!(await this.ask({ refusal }))) return false;
    this.set({ base: { ...base, stored: { ...base.stored, revision: null } } });
    return true;
  }

  private async takeIn(newest: Stored): Promise<boolean> {
    const { stored: old = newest, work } = this.state.base;
    if (old.revision !== newest.revision) this.mergedVersion = undefined;
    if (same(old.value, newest.value)) {
      this.set({ base: { stored: newest, work } });
      return true;
    }
    const news = { authors: authorsSince(old, newest), isDraftLost: isDraftLost(old, newest) };
    return this.combine(old.value, newest.value, news, baseOf(newest));
  }

  private async takeInVersions({ name, draft, version }: Stored): Promise<boolean> {
    const begunFrom = draft?.basedOn;
    const [old, newest, authors] = await Promise.all([
      begunFrom ? this.shelf.readVersion(name, begunFrom) : NO_FIELDS,
      this.shelf.readVersion(name, version ?? 0),
      this.shelf.authorsAfter(name, begunFrom ?? 0),
    ]);
    if (!(await this.combine(old, newest, { authors }, this.state.base))) return false;
    this.mergedVersion = version;
    return true;
  }

  /** Makes the change from `base` to `theirs` in the work, which is then an edit of `next`. */
  private async combine(base: Fields, theirs: Fields, news: Omit<TakenIn, "places">, next: Base) {
    if (settle(this.state.history.now).fault) return Boolean(this.refuse([]));
    const [asTyped, asStored] = [settle(this.state.base.work).value, this.state.base.stored?.value];
    const merged = (work: Work, winner: Side) => {
      // The server spells some things its own way, and that is nobody's change.
      const spelling = { base: asTyped, mine: settle(work).value, theirs: asStored ?? asTyped };
      return merge({ base, mine: merge(spelling, "mine").value, theirs }, winner, this.rename);
    };
    const moved = (work: Work, winner: Side) => edited(work, () => merged(work, winner).value);

    const { value: mine, conflicts: places } = merged(this.state.history.now, "mine");
    const versus = places.length
      ? { ...news, places, mine, theirs: merged(this.state.history.now, "theirs").value }
      : undefined;
    const choice = versus ? await this.ask({ versus }) : "theirs";
    if (!choice) return false;

    const { now } = this.state.history;
    let history = rebased(this.state.history, (work) => moved(work, "theirs"));
    if (choice !== "theirs") {
      const own = moved(now, "mine");
      history = done(history, choice === "mine" ? own : typed(own, choice.yaml));
    }
    // Where the user has kept their own, nothing was taken in.
    const changed = new Set(changedPlaces(base, theirs).map(String));
    const taken = changedPlaces(settle(now).value, settle(history.now).value).filter((place) =>
      changed.has(String(place)),
    );
    const yielded = choice === "theirs" ? versus : undefined;
    const takenIn = taken.length
      ? joined(this.state.takenIn, { ...news, places: taken, yielded })
      : this.state.takenIn;
    this.set({ base: next, history, takenIn, unanswered: [] });
    return true;
  }
}

const isBehind = ({ draft, version }: Stored) => draft && version && draft.basedOn !== version;

/** News that has not been dismissed stays. */
const joined = (old: TakenIn | undefined, next: TakenIn): TakenIn => ({
  authors: [...(old?.authors ?? []), ...next.authors],
  places: [...(old?.places ?? []), ...next.places],
  isDraftLost: old?.isDraftLost || next.isDraftLost,
  yielded: next.yielded ?? old?.yielded,
});
