/** Short messages about what has just happened. A failure stays until it is dismissed. */
import { X } from "lucide-react";
import { useState } from "react";
import type { Toast } from "../browser/toast";
import { useWindowEvent } from "../browser/useWindowEvent";
import { Notice } from "./Notice";

/** Only the last few successes are shown, and none of them pushes out a failure. */
export function withToast(all: Toast[], added: Toast): Toast[] {
  const shown = [...all.filter(({ text }) => text !== added.text), added];
  const stale = shown.filter(({ outcome }) => outcome === "done").slice(0, -3);
  return shown.filter((each) => !stale.includes(each));
}

export function Toasts() {
  const [toasts, setToasts] = useState<Toast[]>([]);
  useWindowEvent("toast", ({ detail: added }) => {
    setToasts((all) => withToast(all, added));
    if (added.outcome === "done") {
      setTimeout(() => setToasts((all) => all.filter((each) => each !== added)), 4000);
    }
  });
  return (
    <div className="toasts" role="status">
      {toasts.map((shown) => (
        <Notice key={shown.text} tone={shown.outcome === "done" ? "good" : "bad"}>
          <div className="row">
            <span className="grow">{shown.text}</span>
            <button
              type="button"
              className="row muted"
              aria-label="Dismiss"
              onClick={() => setToasts((all) => all.filter((each) => each !== shown))}
            >
              <X />
            </button>
          </div>
        </Notice>
      ))}
    </div>
  );
}
