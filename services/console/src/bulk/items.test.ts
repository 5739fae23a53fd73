import { expect, test } from "vitest";
import { hasFilter, itemsToSend, summarizeOutcomes } from "./items";

test("an empty filter chooses nothing", () => {
  expect(hasFilter({ search: "", tag: [], state: undefined })).toBe(false);
  expect(hasFilter({ search: "", tag: ["sales"] })).toBe(true);
});

test("only what was listed, and is still selected, is sent", () => {
  const items = [
    { id: "a", seen: 1 },
    { id: "b", seen: 2 },
    { id: "c", seen: 3, left_out: "it is only a draft" },
  ];
  expect(itemsToSend(items, new Set(["b"]))).toEqual([{ id: "a", seen: 1 }]);
});

test("what is only recorded is not called done", () => {
  const outcomes = (["recorded", "done", "refused", "done"] as const).map((outcome) => ({
    id: "",
    outcome,
  }));
  expect(summarizeOutcomes("Cancel", "run", outcomes)).toBe(
    "Cancelled: 2 runs. Waiting for a supervisor: 1 run. Refused: 1 run.",
  );
});
