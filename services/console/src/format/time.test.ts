import { expect, test } from "vitest";
import { formatDuration, formatPlanTime, formatRelative, formatTime, timeTaken } from "./time";

test.each([
  [-5, "0ms"],
  [999.6, "1.0s"],
  [9960, "10s"],
  [59_700, "1m"],
  [185_000, "3m 5s"],
  [90_061_000, "1d 1h"],
])("%d ms is %s", (milliseconds, words) => expect(formatDuration(milliseconds)).toBe(words));

test("times read as past, coming or exact", () => {
  expect([-300_000, 0, 7_200_000].map((time) => formatRelative(time, 0))).toEqual([
    "5m ago",
    "now",
    "in 2h",
  ]);
  expect(formatTime("2027-01-04T03:00:00+01:00", "UTC")).toBe("2027-01-04 02:00 UTC");
  expect(formatTime("2027-01-04T01:00:07Z", "UTC")).toBe("2027-01-04 01:00:07 UTC");
});

test.each([
  ["Europe/Berlin", "2027-01-29 00:30 Berlin"],
  ["America/Argentina/Buenos_Aires", "2027-01-28 20:30 Buenos Aires"],
  ["Asia/Kolkata", "2027-01-29 05:00 Kolkata"],
  ["Etc/GMT+5", "2027-01-28 18:30 Etc/GMT+5"],
  ["Mars/Olympus", "2027-01-28 23:30 UTC"],
])("a plan time in %s is %s", (timezone, words) =>
  expect(formatPlanTime({ plan_time: "2027-01-28T23:30:00Z", timezone })).toBe(words),
);

test("what a run took leaves out the night before its rerun", () => {
  const [started_at, morning] = ["2027-01-04T22:00:00Z", "2027-01-05T08:01:00Z"];
  const run = { state: "running", started_at, ended_at: null, idle_seconds: 36_000 };
  expect(timeTaken(run, Date.parse(morning))).toBe(60_000);
  expect(timeTaken({ ...run, state: "succeeded", ended_at: morning }, 0)).toBe(60_000);
  expect(timeTaken({ ...run, state: "waiting" }, Date.parse(morning))).toBeUndefined();
});
