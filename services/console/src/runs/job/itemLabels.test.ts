import { expect, test } from "vitest";
import { itemLabels } from "./itemLabels";

const LONG = "s3://lake/landing/sales/by-region/and-by-day/parquet/".repeat(3);

test("short items are their own labels", () => {
  expect(itemLabels(["eu", 7, null, [1], "eu"])).toEqual(["eu", "7", "null", "[1]", "eu"]);
});

test("objects are labelled by the keys in which they differ, however deep", () => {
  const shops = [1, 2].map((id) => ({ source: LONG, shop: { country: "DE", id } }));
  expect(itemLabels(shops)).toEqual(["shop.id: 1", "shop.id: 2"]);
  expect(itemLabels([{ a: 1 }, { a: "1" }, {}])).toEqual(["a: 1", 'a: "1"', "{}"]);
  expect(itemLabels([{ a: 1 }])).toEqual(['{"a":1}']);
});

test("texts that begin alike are shown from where they part", () => {
  expect(itemLabels([`${LONG}eu`, `${LONG}us`])).toEqual(["…day/parquet/eu", "…day/parquet/us"]);
});

test("items that differ anywhere have short labels that differ", () => {
  const ends = ["", "a", "b", LONG];
  const texts = [
    ...new Set(ends.flatMap((a) => ends.flatMap((b) => ends.map((c) => a + LONG + b + LONG + c)))),
  ];
  for (const items of [texts, texts.map((path) => ({ path, same: true }))]) {
    const labels = itemLabels(items);
    expect(new Set(labels).size).toBe(items.length);
    expect(Math.max(...labels.map(({ length }) => length))).toBeLessThan(250);
  }
});
