import { expect, test } from "vitest";
import { framing } from "./framing";

const NODE = { width: 200, height: 50 };
const ROOM = { width: 1000, height: 500 };
const at = (x: number) => ({ x, y: 0 });

test("what fits is in the middle, and is not enlarged", () => {
  expect(framing([at(0), at(400)], at(0), NODE, ROOM, 1)).toEqual({ x: 200, y: 225, zoom: 1 });
});

test("what does not fit stays readable, with the anchor in view and no room wasted", () => {
  const places = [at(0), at(5000), at(10_000)];
  const first = framing(places, at(0), NODE, ROOM, 1);
  expect([first.zoom, Math.round(first.x)]).toEqual([0.7, 39]);
  expect(framing(places, at(5000), NODE, ROOM, 1).x + 0.7 * 5100).toBeCloseTo(500);
});
