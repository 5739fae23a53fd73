import { expect, test } from "vitest";
import type { Item, Job } from "../useRun";
import { attemptToShow } from "./defaultSelection";
import { failedFirst, itemName, LISTING, rowsOf } from "./tables";

const loaded = { index: 0, item: "public.a", state: "succeeded", output: 0 } as Item;
const failed = { index: 1, item: "public.b", state: "failed", output: null } as Item;
const jobWith = (...attempts: (number | null)[]) =>
  ({ type: "sync", items: [loaded, failed], attempts: attempts.map((item) => ({ item })) }) as Job;

test("only the items that a job has listed itself are tables", () => {
  expect(itemName(jobWith(null, 0, 1), failed)).toBe("table public.b");
  expect(itemName(jobWith(0, 1), failed)).toBe("item 1");
});

test("failed tables come first, and have no count of rows", () => {
  expect(failedFirst([loaded, failed]).map(rowsOf)).toEqual([undefined, 0]);
});

test("the listing has attempts of its own", () => {
  expect(attemptToShow(jobWith(null, 0, 1), LISTING).attempts).toEqual([{ item: null }]);
});
