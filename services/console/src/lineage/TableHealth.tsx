import { HEALTHS, type Health } from "./health";

/** It has a shape and a word as well as a colour. */
export function TableHealth({ health, variant }: { health: Health; variant?: "icon" | "pill" }) {
  const { icon: Icon, tone, word } = HEALTHS[health];
  return variant === "icon" ? (
    <span className="state" data-tone={tone} role="img" aria-label={word} title={word}>
      <Icon />
    </span>
  ) : (
    <span className={`state ${variant ?? ""}`} data-tone={tone}>
      <Icon />
      {word}
    </span>
  );
}
