import { expect, test } from "vitest";
import { fieldsOf } from "./value";
import { readYaml } from "./yaml";
import { statedZone } from "./zones";

test.each([
  ["name: w", undefined],
  ["schedules: [{timezone: Asia/Tokyo}, {timezone: Asia/Tokyo}]", "Asia/Tokyo"],
  ["schedules: [{timezone: Asia/Tokyo}, {cron: '@daily'}]", undefined],
  ["{timezone: Europe/Berlin, schedules: [{timezone: Asia/Tokyo}]}", "Europe/Berlin"],
])("with %s, a run by hand has the zone %s", (text, zone) =>
  expect(statedZone(fieldsOf(readYaml(text).value))).toBe(zone),
);
