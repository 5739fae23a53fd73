import { expect, test } from "vitest";
import { timeScale } from "./Timeline";

test("times are placed in proportion while something goes on", () => {
  expect(
    [100, 150, 300].map(
      timeScale([
        [150, 300],
        [100, 200],
      ]),
    ),
  ).toEqual([0, 0.25, 1]);
});

test("the night before a rerun takes little room", () => {
  const place = timeScale([
    [0, 100],
    [1e8, 1e8 + 100],
  ]);
  expect(place(1e8) - place(100)).toBeLessThan(0.05);
  expect(place(1e8 + 100)).toBe(1);
});
