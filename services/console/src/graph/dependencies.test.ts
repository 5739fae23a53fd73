import { expect, test } from "vitest";
import { downstreamOf } from "./dependencies";

test("the jobs after one are found in any order of writing", () => {
  const after = { c: ["b"], other: [], b: ["a", "other"], a: [] };
  const jobs = Object.entries(after).map(([name, after]) => ({ name, after }));
  expect([...downstreamOf(jobs, "a")]).toEqual(["b", "c"]);
});
