import { expect, test } from "vitest";
import { loadInWords } from "./connectionLoad";

test("a connection says how many jobs use it, may use it and wait for it", () => {
  expect(loadInWords({ active_jobs: 3 })).toBe("3 in use, no limit");
  expect(loadInWords({ max_active_jobs: 2 })).toBe("0 of 2 in use");
  expect(loadInWords({ active_jobs: 2, max_active_jobs: 2, waiting_jobs: 10000 })).toBe(
    "2 of 2 in use, 10,000 waiting",
  );
});
