import { expect, test } from "vitest";
import { deciders, pageOfApproval } from "./words";

test("those who may decide are named, with or without a role", () => {
  expect(deciders({ approvers: ["ada"], role: null })).toBe("ada");
  expect(deciders({ approvers: ["ada"], role: "admin" })).toBe("ada or anyone with the role admin");
});

test("a link leads to the item that asks, also to the first", () => {
  expect(pageOfApproval({ run: "r", job: "ok", item: 0 })).toBe("/runs/r?job=ok&item=0");
  expect(pageOfApproval({ run: "r", job: "ok", item: null })).toBe("/runs/r?job=ok");
});
