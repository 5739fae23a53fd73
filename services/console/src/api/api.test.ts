import { describe, expect, test } from "vitest";
import { IdempotencyKeys } from "./idempotency";
import { problemOf, rewordDetail } from "./problems";

describe("a change's key", () => {
  const at = (path: string) => `http://headrace.example/api/v1/workspaces/w/${path}`;
  const run = (keys: IdempotencyKeys, body = "{}", now = 0) =>
    keys.keyFor("POST", at("workflows/a/runs"), body, now);

  test("stays until an answer comes, whatever is done elsewhere", () => {
    const keys = new IdempotencyKeys();
    const first = run(keys);
    keys.answered(keys.keyFor("POST", at("workflows/b/runs"), "{}"));
    expect(run(keys)).toBe(first);
    keys.answered(first);
    expect(run(keys)).not.toBe(first);
  });

  test("is new for other input, after another change of the same thing, and much later", () => {
    const keys = new IdempotencyKeys();
    const seen = [run(keys), run(keys, '{"draft":true}'), run(keys)];
    keys.keyFor("PUT", at("workflows/a?draft=true"), "jobs: []");
    seen.push(run(keys), run(keys, "{}", 3_600_000));
    expect(new Set(seen).size).toBe(5);
  });

  const keysOfTwoPresses = (request: string) => {
    const [keys, [method = "", path = ""]] = [new IdempotencyKeys(), request.split(" ")];
    return new Set([1, 2].map(() => keys.keyFor(method, at(path), "{}"))).size;
  };

  test.each([
    "POST workflows/a/stop",
    "POST workflows/a/start",
    "POST containers/a/stop",
    "POST bulk/stop",
    "POST runs/1/cancel",
    "POST runs/1/jobs/a/mark",
    "PUT secrets/a",
    "PUT members/ada",
    "PUT workflows/a/watermarks/load?id=1",
    "PATCH users/ada",
  ])("is new after a lost answer, so that the state is set again: %s", (request) =>
    expect(keysOfTwoPresses(request)).toBe(2),
  );

  test.each([
    "POST workflows/stop/runs",
    "POST workflows/a/restart",
    "POST workflows/a/backfills",
    "POST workflows/a/rollback",
    "POST runs/1/rerun",
    "POST bulk/rerun",
    "POST tokens",
    "POST members",
    "PUT workflows/stop",
    "DELETE secrets/a",
  ])("stays after a lost answer, so that nothing is made twice: %s", (request) =>
    expect(keysOfTwoPresses(request)).toBe(1),
  );
});

describe("a refusal", () => {
  test.each([
    ["expires_in: must be at most 730 days", "Expires in: must be at most 730 days"],
    [
      "grants.0: is no grant\nname: is required",
      "Grants, number 1: is no grant\nName: is required",
    ],
    ["params.day: must be text", "Parameter “day”: must be text"],
    ["request:3: there is no job “a”", "There is no job “a”"],
    ['workflow "w" has a draft by ada; `force` replaces it', 'Workflow "w" has a draft by ada'],
    ["send a token, as the header `Authorization: Bearer TOKEN`", "You are not signed in"],
    ["a request's body has at most 16 MiB", "That is too large: the limit is 16 MiB"],
    ["`from` is after `to`", "The range starts after it ends"],
  ])("%s", (detail, shown) => expect(rewordDetail(detail)).toBe(shown));

  test("never shows a status or its phrase, whoever answers", () => {
    for (const status of [400, 404, 409, 412, 413, 422, 500, 502, 503]) {
      for (const body of [null, { title: "Unprocessable Entity", detail: "no" }]) {
        const { title, message } = problemOf(status, body);
        expect(`${title} ${message}`).not.toMatch(/\d|Entity/);
      }
    }
  });
});
