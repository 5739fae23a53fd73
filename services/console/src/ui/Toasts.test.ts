import { expect, test } from "vitest";
import { withToast } from "./Toasts";

test("later toasts push out no failure", () => {
  const outcomes = ["failed", "failed", ...Array(9).fill("done")];
  const shown = outcomes.map((outcome, at) => ({ text: `${at}`, outcome })).reduce(withToast, []);
  expect(shown.map(({ text }) => text)).toEqual(["0", "1", "8", "9", "10"]);
});
