import { expect, test } from "vitest";
import { searchTimeZones, statedZone } from "./timeZones";
import { fieldsOf } from "./value";
import { readYaml } from "./yaml";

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
  expect(searchTimeZones(ZONES, search, 5)[0]?.name).toBe(zone);
});

test.each([
  ["name: w", undefined],
  ["schedules: [{timezone: Asia/Tokyo}, {timezone: Asia/Tokyo}]", "Asia/Tokyo"],
  ["schedules: [{timezone: Asia/Tokyo}, {cron: '@daily'}]", undefined],
  ["{timezone: Europe/Berlin, schedules: [{timezone: Asia/Tokyo}]}", "Europe/Berlin"],
])("with %s, a run by hand has the zone %s", (text, zone) =>
  expect(statedZone(fieldsOf(readYaml(text).value))).toBe(zone),
);
