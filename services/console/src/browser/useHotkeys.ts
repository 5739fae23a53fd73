/** An editor's keyboard shortcuts. */
import { useEffectEvent } from "react";
import { useWindowEvent } from "./useWindowEvent";

/** By key, which is pressed with Ctrl or ⌘: `s`, `Enter`, `Shift+z`. */
export function useHotkeys(commands: Record<string, (() => void) | undefined>) {
  const run = useEffectEvent((name: string) => commands[name]?.());
  useWindowEvent("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const name = `${event.shiftKey ? "Shift+" : ""}${key}`;
    const isOurs = (event.ctrlKey || event.metaKey) && !event.altKey && name in commands;
    if (!isOurs) return;
    // A second Ctrl-S, once the first has opened a dialog, must not save the web page.
    if (document.querySelector("dialog[open]"))
      return name === "s" ? event.preventDefault() : undefined;
    event.preventDefault();
    // Leaving a field commits what was typed into it, and the command must see that.
    const field = document.activeElement;
    if (!(field instanceof HTMLInputElement) || /[zy]$/.test(name)) return commands[name]?.();
    field.blur();
    field.focus();
    setTimeout(() => run(name));
  });
}
