import { expect, test } from "vitest";
import { jobHref } from "./hrefs";

test("a link leads to the item that asks, also to the first", () => {
  expect(jobHref({ run: "r", job: "ok", item: 0 })).toBe("/runs/r?job=ok&item=0");
  expect(jobHref({ run: "r", job: "ok", item: null })).toBe("/runs/r?job=ok");
});
