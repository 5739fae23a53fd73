/**
 * Gives each change its `Idempotency-Key`. Until it is answered, the same change gets the same key,
 * so a double click, or a second press after a lost answer, is made once.
 */

/** After this long, the same change counts as a new one. */
const HOLDS_FOR = 10 * 60_000;

/**
 * These set a state, so a repeat is harmless. It must be carried out: someone else may have changed
 * the state since, and the first answer would then be false.
 */
const SETS_STATE = [
  /^POST .*\/(start|stop|cancel|mark)$/,
  /^PUT .*\/(secrets|members|watermarks)\/[^/]+$/,
  /^PATCH /,
];

const setsState = (method: string, url: string) =>
  SETS_STATE.some((pattern) => pattern.test(`${method} ${new URL(url).pathname}`));

interface Unanswered {
  change: string;
  key: string;
  until: number;
}

/** What a path is about, such as `w/workflows/sales`. */
const subjectOf = (url: string) => {
  const steps = new URL(url).pathname.split("/").slice(3);
  return steps.slice(0, steps[0] === "workspaces" ? 4 : 2).join("/");
};

// `randomUUID` is missing from a page that is served without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class IdempotencyKeys {
  /** Only the last change of each subject: after an edit, another run is a new one. */
  private unanswered = new Map<string, Unanswered>();

  keyFor(method: string, url: string, body: string, now = Date.now()): string {
    const [subject, change] = [subjectOf(url), `${method} ${url} ${body}`];
    const last = this.unanswered.get(subject);
    const isRepeat = last?.change === change && now < last.until;
    const key = isRepeat && !setsState(method, url) ? last.key : newKey();
    this.unanswered.set(subject, { change, key, until: now + HOLDS_FOR });
    return key;
  }

  answered(key: string) {
    for (const [subject, each] of this.unanswered) {
      if (each.key === key) this.unanswered.delete(subject);
    }
  }
}
