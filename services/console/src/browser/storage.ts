/** A value in the browser's storage that components can follow, across tabs too. */
import { useSyncExternalStore } from "react";

function subscribe(changed: () => void) {
  addEventListener("storage", changed);
  return () => removeEventListener("storage", changed);
}

export function storedValue(name: string) {
  const key = `headrace.${name}`;
  const get = () => localStorage.getItem(key);
  function set(value: string | null) {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    dispatchEvent(new StorageEvent("storage", { key })); // the browser tells only the other tabs
  }
  return { get, set, use: () => useSyncExternalStore(subscribe, get) };
}
