/** The keys of an editor. */
import { useEffect, useEffectEvent } from "react";

/** By key, which is pressed with Ctrl or ⌘: `s`, `Enter`, `Shift+z`. */
export function useCommands(commands: Record<string, (() => void) | undefined>) {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const name = `${event.shiftKey ? "Shift+" : ""}${key}`;
    const isOurs = (event.ctrlKey || event.metaKey) && !event.altKey && name in commands;
    if (!isOurs) return;
    // A second Ctrl-S, once the first has opened a dialog, is no wish to save the web page.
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
  const run = useEffectEvent((name: string) => commands[name]?.());
  useEffect(() => {
    const listener = (event: KeyboardEvent) => pressed(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
