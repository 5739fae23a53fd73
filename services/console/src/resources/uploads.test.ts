import { expect, test } from "vitest";
import { withToast } from "../ui/Toasts";
import { summaryOf } from "./summary";

const made = (name: string) => ({ name, outcome: "uploaded" as const });

test("a batch of uploads gives one summary, which names each failure", () => {
  expect(summaryOf([made("a")])).toEqual(["Uploaded a", "done"]);
  expect(summaryOf([{ name: "a", outcome: "unchanged" }])).toEqual(["a has not changed", "done"]);
  expect(summaryOf([{ name: "a", outcome: "cancelled" }])).toEqual([
    "The upload of a was cancelled",
    "done",
  ]);
  expect(
    summaryOf([
      { name: "big", outcome: "failed", cause: "Too large" },
      made("a"),
      made("b"),
      { name: "c", outcome: "unchanged" },
    ]),
  ).toEqual(["4 files: 2 uploaded, 1 unchanged, 1 failed\nbig: Too large", "failed"]);
});

test("later toasts push out no failure", () => {
  const outcomes = ["failed", "failed", ...Array(9).fill("done")];
  const shown = outcomes.map((outcome, at) => ({ text: `${at}`, outcome })).reduce(withToast, []);
  expect(shown.map(({ text }) => text)).toEqual(["0", "1", "8", "9", "10"]);
});
