import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";

interface Appearance {
  kind?: "plain" | "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  children?: ReactNode;
}

const attributes = ({ kind = "plain", label, children }: Appearance, more = "") => ({
  className: `button ${kind} ${children ? "" : "icon"} ${more}`,
  "aria-label": label,
  title: label,
});

type Props = Appearance & ComponentProps<"button"> & { busy?: boolean };

export function Button({ kind, icon: Icon, label, busy, children, className, ...rest }: Props) {
  // An answer can come between the clicks of a double click. The second would then do it again,
  // or press what has appeared in that place.
  const acts = busy !== undefined || kind === "primary" || kind === "danger";
  return (
    <button
      type="button"
      {...attributes({ kind, label, children }, className)}
      {...rest}
      disabled={busy || rest.disabled}
      onClick={(event) =>
        acts && event.detail > 1 ? event.preventDefault() : rest.onClick?.(event)
      }
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ href, icon: Icon, ...variant }: Appearance & { href: string }) {
  return (
    <Link href={href} {...attributes(variant)}>
      {Icon && <Icon />}
      {variant.children}
    </Link>
  );
}
