/** What went wrong with a request, in a person's words. */
import { capitalize } from "../format/text";
import type { components } from "./schema";

type Schemas = components["schemas"];

const TITLES: Record<number, string> = {
  0: "No connection",
  401: "Not signed in",
  403: "Not allowed",
  404: "Not found",
  410: "No longer there",
  413: "Too large",
  422: "That cannot be used",
  429: "Too many tries",
};

/** The API's words for programs, and what they mean to someone at the console. */
const REWORDINGS: [RegExp, string][] = [
  [/^request(:\d+)?: /, ""],
  [/(;|, and) `force` .*/, ""],
  [/^send a token.*/, "you are not signed in"],
  [/^the token is not valid here/, "that token or session is not known here"],
  [/^the token has expired.*/, "your session or token has expired, or was revoked"],
  [/^a request's body has at most/, "that is too large: the limit is"],
  [/^the request holds a value.*/, "that holds a character that cannot be stored"],
  [/^the request was cut short/, "the connection broke off. Try again"],
  [/^what the request is about/, "that"],
  [/^a fault in Headrace.*/, "something went wrong inside Headrace. Its log has the cause"],
  [/; name the jobs to rerun, or "all"/, ", so there is nothing to rerun"],
  [/; `restart` takes new `params`/, ". Restart it to change its parameters"],
  [/^`since` must be earlier than `until`/, "the period starts after it ends"],
  [/^`from` is after `to`/, "the range starts after it ends"],
  [/^(Not Found|Method Not Allowed)$/, "there is nothing of that name"],
  [/`([^`]+)`/g, "“$1”"],
];

/** `expires_in: …` is "Expires in: …", and `grants.0: …` is "Grants, number 1: …". */
function labelled(line: string): string {
  return line.replace(/^([a-z_]+)((?:\.[^\s.:]+)*): /, (_, field: string, within: string) => {
    const steps = within.split(".").slice(1);
    const places = steps.map((step) => (/^\d+$/.test(step) ? `number ${+step + 1}` : `“${step}”`));
    const label = field === "params" ? "parameter" : field.replaceAll("_", " ");
    return `${[label, ...places].join(field === "params" ? " " : ", ")}: `;
  });
}

export const rewordDetail = (detail: string) =>
  detail
    .split("\n")
    .map((line) => REWORDINGS.reduce((text, [old, now]) => text.replace(old, now), line))
    .map((line) => capitalize(labelled(line)))
    .join("\n");

/** Status 0 means that no answer came. */
export class Problem extends Error {
  readonly title: string;

  constructor(
    readonly status: number,
    message: string,
    readonly errors: Schemas["Mistake"][] = [],
  ) {
    super(message);
    this.title = TITLES[status] ?? (status > 500 ? "Headrace is away" : "That did not work");
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is Problem =>
  error instanceof Problem && statuses.includes(error.status);

export const noAnswer = (isChange: boolean) =>
  new Problem(
    0,
    isChange
      ? "The connection to Headrace was lost, so this may or may not be done. Try again: it will not be done twice."
      : "The connection to Headrace is lost. Check your network, and that Headrace is running.",
  );

/** `body` is the answer's JSON, if it has any. One with no `detail` comes from a proxy. */
export function problemOf(status: number, body?: Partial<Schemas["ProblemBody"]> | null): Problem {
  if (typeof body?.detail === "string") {
    return new Problem(status, rewordDetail(body.detail), body.errors ?? []);
  }
  if (status >= 500) return new Problem(status, "Headrace does not answer. Try again in a moment.");
  const refusal = status === 413 ? "finds this too large" : "has refused this";
  return new Problem(status, `A server between you and Headrace ${refusal}.`);
}
