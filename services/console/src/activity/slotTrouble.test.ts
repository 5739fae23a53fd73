import { expect, test } from "vitest";
import { type Slot, troubleOf } from "./slotTrouble";

const USUAL = { status: "idle", retained_bytes: 10, max_retained_bytes: 1000, lag_seconds: 90 };

test.each<[Partial<Slot>, string | undefined]>([
  [{}, undefined],
  [{ status: "absent", reason: "the next run makes it" }, undefined],
  [{ status: "dropping", reason: "no job has it" }, undefined],
  [{ retained_bytes: 1e12, max_retained_bytes: null }, undefined],
  [{ max_lag_seconds: 90 }, undefined],
  [{ max_lag_seconds: 60 }, "Its target is 1m 30s behind"],
  [
    { retained_bytes: 500 },
    "It holds back 500 B of its source's log, and is dropped beyond 1.0 kB",
  ],
  [{ status: "lost", reason: "the log is gone" }, "The log is gone"],
  [{ status: "dropping", error: "refused" }, "It cannot be dropped: refused"],
  [{ error: "refused" }, "It cannot be read: refused"],
])("the trouble of a replication slot with %j is %s", (slot, trouble) => {
  expect(troubleOf({ ...USUAL, ...slot } as Slot)).toBe(trouble);
});
