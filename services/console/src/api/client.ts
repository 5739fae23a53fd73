/** The typed client of the public API. A call that fails throws a `Problem`. */
import createClient, { type Client } from "openapi-fetch";
import { IdempotencyKeys } from "./idempotency";
import { noAnswer, problemOf } from "./problems";
import type { components, paths } from "./schema";
import { signOut, token } from "./token";

export type Schemas = components["schemas"];
export type State = Schemas["State"];

type Rooted = Extract<keyof paths, `/api/${string}`>;
/** The routes of one workspace, written without its root: `/runs/{run}`. */
export type Api = Client<Omit<paths, Rooted>>;

const keys = new IdempotencyKeys();
/** These are sent by POST, yet change nothing. */
const READ_ONLY_POSTS = /^\/api\/v1\/(login|workspaces\/[^/]+\/(check|preview|sample|.*\/test$))/;

async function keyFor(request: Request) {
  if (request.method === "GET" || READ_ONLY_POSTS.test(new URL(request.url).pathname)) return;
  const text = await request.clone().text();
  if (!text.includes('"dry_run":true')) return keys.keyFor(request.method, request.url, text);
}

async function send(request: Request): Promise<Response> {
  const [sent, key] = [token(), await keyFor(request)];
  if (sent) request.headers.set("Authorization", `Bearer ${sent}`);
  if (key) request.headers.set("Idempotency-Key", key);
  const lost = (error: unknown) => {
    throw request.signal.aborted ? error : noAnswer(!!key);
  };
  const response = await fetch(request).catch(lost);
  // The connection can also break in the middle of an answer.
  if (response.headers.get("content-type")?.includes("json")) {
    await response.clone().arrayBuffer().catch(lost);
  }
  if (key && response.status < 500) keys.answered(key);
  if (response.ok) return response;
  const problem = problemOf(response.status, await response.json().catch(() => null));
  if (problem.status === 401 && sent && sent === token())
    signOut(`Sign in again. ${problem.message}`);
  throw problem;
}

export const rootOf = (workspace: string) => `/api/v1/workspaces/${encodeURIComponent(workspace)}`;

/** The routes outside any workspace, written in full: `/api/v1/me`. */
export const server = createClient<Pick<paths, Rooted>>({ fetch: send });

export const apiOf = (workspace: string): Api =>
  createClient({ baseUrl: rootOf(workspace), fetch: send });

/** The body of an answer: `await body(api.POST("/preview", …))`. */
export async function body<Answer extends { data?: unknown }>(call: Promise<Answer>) {
  return (await call).data as NonNullable<Answer["data"]>;
}
