/** What stands in place of content: there is none, or none yet. */
import { CircleAlert, Inbox, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Problem } from "../api/problems";

interface Props {
  icon?: LucideIcon;
  title: string;
  /** What to do about it. */
  children?: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ icon: Icon = Inbox, title, children, action }: Props) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

/** While a read is under way, or after it failed. */
export function Pending({ error }: { error?: Error | null }) {
  if (error) {
    return (
      <EmptyState
        icon={CircleAlert}
        title={(error instanceof Problem && error.title) || "That failed"}
      >
        {error.message}
      </EmptyState>
    );
  }
  return (
    <div className="empty loading" role="status" aria-label="Loading">
      <span>
        <LoaderCircle className="spin" />
      </span>
    </div>
  );
}
