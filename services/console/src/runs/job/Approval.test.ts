import { expect, test } from "vitest";
import { describeApprovers } from "./Approval";

test("those who may decide are named, with or without a role", () => {
  expect(describeApprovers({ approvers: ["ada"], role: null })).toBe("ada");
  expect(describeApprovers({ approvers: ["ada"], role: "admin" })).toBe(
    "ada or anyone with the role admin",
  );
});
