import { expect, test } from "vitest";
import { summarizeUploads } from "./useUploads";

const made = (name: string) => ({ name, outcome: "uploaded" as const });

test("a batch of uploads gives one summary, which names each failure", () => {
  expect(summarizeUploads([made("a")])).toEqual(["Uploaded a", "done"]);
  expect(summarizeUploads([{ name: "a", outcome: "unchanged" }])).toEqual([
    "a has not changed",
    "done",
  ]);
  expect(summarizeUploads([{ name: "a", outcome: "cancelled" }])).toEqual([
    "The upload of a was cancelled",
    "done",
  ]);
  expect(
    summarizeUploads([
      { name: "big", outcome: "failed", cause: "Too large" },
      made("a"),
      made("b"),
      { name: "c", outcome: "unchanged" },
    ]),
  ).toEqual(["4 files: 2 uploaded, 1 unchanged, 1 failed\nbig: Too large", "failed"]);
});
