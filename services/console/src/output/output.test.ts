import { expect, test } from "vitest";
import { charactersIn, sortRows, widthFor } from "./cells";
import { appendText, linesWith, visibleText } from "./logText";

test("a log has the same lines wherever its text was cut", () => {
  const text = "one\n\ntwo\r\nthree";
  for (let cut = 0; cut <= text.length; cut++) {
    expect(appendText(appendText([], text.slice(0, cut)), text.slice(cut))).toEqual(
      text.split("\n"),
    );
  }
});

test("colours are dropped, and a progress bar shows its last state", () => {
  expect(visibleText("\x1b[1;31mred\x1b[0m\r")).toBe("red");
  expect(visibleText("10%\r50%\r100%")).toBe("100%");
});

test("a search finds text whatever colours and links are in it", () => {
  const lines = [
    "\x1b[01;31m\x1b[KERROR\x1b[m\x1b[K: disk full",
    "\x1b[38:5:1mError\x1b(B\x1b[m: \x1b]8;;https://a.example\x1b\\disk\x1b]8;;\x07 slow",
    "",
  ];
  expect(linesWith(lines, "error: disk")).toEqual([0, 1]);
  expect(linesWith(lines, "31m")).toEqual([]);
  expect(linesWith(lines, "")).toEqual([0, 1]);
  expect(visibleText("done\r\x1b[K")).toBe("done");
});

test("a cell is measured as it is seen", () => {
  expect(charactersIn("a😀")).toBe(2);
  expect(widthFor("汇总")).toBe(widthFor("abcd"));
});

test("decimals sort as numbers, to their last digit, and nulls come last", () => {
  const values = ["-9007199254740993", "-9007199254740992", "0.25", "0.5", "9", "10.5"];
  const rows = [null, ...values.toReversed()].map((value) => [value]);
  expect(sortRows(rows, 0, "numeric", 1).flat()).toEqual([...values, null]);
  expect(sortRows(rows, 0, "numeric", -1).flat()).toEqual([...values.toReversed(), null]);
  expect(sortRows([["9"], ["10"]], 0, "text", 1).flat()).toEqual(["10", "9"]);
});

test("fractions that differ only past a double's precision sort by value", () => {
  const values = ["1.100000000000000000019", "1.10000000000000000002"];
  expect(
    sortRows(
      values.toReversed().map((value) => [value]),
      0,
      "numeric",
      1,
    ).flat(),
  ).toEqual(values);
});
