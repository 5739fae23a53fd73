/** Shows a short message from anywhere, also outside React. `Toasts` listens for the event. */

export interface Toast {
  text: string;
  outcome: "done" | "failed";
}

declare global {
  interface WindowEventMap {
    toast: CustomEvent<Toast>;
  }
}

export function toast(text: string, outcome: Toast["outcome"] = "done") {
  dispatchEvent(new CustomEvent("toast", { detail: { text, outcome } }));
}
