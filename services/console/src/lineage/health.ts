/** A table's health in one word, and how each word looks. */
import { CircleCheck, CircleDashed, CircleX, ClockAlert } from "lucide-react";
import type { Schemas } from "../api/client";

export type TableSummary = Schemas["TableSummary"];

/** The worst comes first. */
export const HEALTHS = {
  failing: { icon: CircleX, tone: "bad", word: "Failing" },
  stale: { icon: ClockAlert, tone: "warn", word: "Stale" },
  healthy: { icon: CircleCheck, tone: "good", word: "Healthy" },
  none: { icon: CircleDashed, tone: "plain", word: "No update" },
} as const;
export type Health = keyof typeof HEALTHS;

export const healthOf = ({ health }: Pick<TableSummary, "health">): Health => health ?? "none";
export const isTrouble = (health: Health) => health === "failing" || health === "stale";
