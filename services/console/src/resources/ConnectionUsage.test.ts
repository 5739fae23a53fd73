import { expect, test } from "vitest";
import { describeUsage } from "./ConnectionUsage";

test("a connection says how many jobs use it, may use it and wait for it", () => {
  expect(describeUsage({ active_jobs: 3 })).toBe("3 in use, no limit");
  expect(describeUsage({ max_active_jobs: 2 })).toBe("0 of 2 in use");
  expect(describeUsage({ active_jobs: 2, max_active_jobs: 2, waiting_jobs: 10000 })).toBe(
    "2 of 2 in use, 10,000 waiting",
  );
});
