/** A state has a shape as well as a colour. */

import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
  RotateCw,
} from "lucide-react";
import type { State } from "../api/client";
import { capitalize } from "../format/text";
import type { Tone } from "./Notice";

const APPEARANCES: Record<State, [LucideIcon, Tone]> = {
  waiting: [CircleDashed, "plain"],
  queued: [Clock, "busy"],
  running: [LoaderCircle, "busy"],
  retrying: [RotateCw, "warn"],
  cancelling: [LoaderCircle, "warn"],
  succeeded: [CircleCheck, "good"],
  failed: [CircleX, "bad"],
  skipped: [CircleMinus, "plain"],
  cancelled: [Ban, "warn"],
};

export const toneOf = (state: State) => APPEARANCES[state][1];
export const hasEnded = (state: State) =>
  ["succeeded", "failed", "skipped", "cancelled"].includes(state);

export function StateBadge({ state, variant }: { state: State; variant?: "icon" | "pill" }) {
  const [Icon, tone] = APPEARANCES[state];
  const word = capitalize(state);
  const icon = <Icon className={Icon === LoaderCircle ? "spin" : undefined} />;
  return variant === "icon" ? (
    <span className="state" data-tone={tone} role="img" aria-label={word} title={word}>
      {icon}
    </span>
  ) : (
    <span className={`state ${variant ?? ""}`} data-tone={tone}>
      {icon}
      {word}
    </span>
  );
}
