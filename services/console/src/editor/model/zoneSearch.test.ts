import { expect, test } from "vitest";
import { zonesLike } from "./zoneSearch";

const ZONES =
  `America/New_York America/North_Dakota/New_Salem America/Port-au-Prince America/Sao_Paulo
  America/Indiana/Knox Asia/Calcutta Asia/Kolkata Etc/UTC Europe/Kyiv Mars/Olympus UTC`.split(
    /\s+/,
  );

test.each([
  ["Kolkata", "Asia/Kolkata"],
  ["new york", "America/New_York"],
  ["newyork", "America/New_York"],
  [" São Paulo", "America/Sao_Paulo"],
  ["port au prince", "America/Port-au-Prince"],
  ["europe/ky", "Europe/Kyiv"],
  ["india", "Asia/Calcutta"],
  ["utc", "UTC"],
  ["", "UTC"],
  ["nowhere", undefined],
])("%j finds %s first", (search, zone) => {
  expect(zonesLike(ZONES, search, 5)[0]?.name).toBe(zone);
});
