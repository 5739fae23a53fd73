import { expect, test } from "vitest";
import { growthOf, type RankedJob, widths } from "./measures";

const job = (figures: Partial<RankedJob>) => figures as RankedJob;

test("bars share one scale, and their parts add up", () => {
  const jobs = [job({ failures: 4, flaky: 1 }), job({ failures: 2, flaky: 2 })];
  expect(widths(jobs, "failures")).toEqual([
    [25, 75],
    [50, 0],
  ]);
});

test("growth has its sign, and is not shown without enough runs", () => {
  expect(growthOf(job({ growth: 90, typical_before: 60 }))).toBe("+1m 30s (+150%)");
  expect(growthOf(job({ growth: -30, typical_before: 60 }))).toBe("−30s (−50%)");
  expect(growthOf(job({ growth: null, typical_before: null }))).toBe("–");
});
