/** The keys that work on every page. */
import { useRef } from "react";
import { useLocation } from "wouter";
import { useWindowEvent } from "../browser/useWindowEvent";
import { useLinks } from "./pages";

const TYPING = "input, textarea, select, [data-typing], dialog, [role=menu]";
const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

export function useShortcuts(openPalette: () => void) {
  const [, navigate] = useLocation();
  const links = useLinks();
  const previous = useRef("");
  useWindowEvent("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.defaultPrevented) return;
    if ((event.ctrlKey || event.metaKey) && event.key === "k") {
      event.preventDefault();
      openPalette();
    }
    if (modified || (event.target as Element).closest(TYPING)) return;
    const link = previous.current === "g" && links.find(({ key }) => key === event.key);
    previous.current = event.key;
    if (link) navigate(link.href);
    else if (event.key === "j") focus("main tbody a");
    else if (event.key === "/") {
      event.preventDefault();
      focus("main input[type=search]");
    }
  });
}
