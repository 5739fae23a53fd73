/** State that lives in the address, so that a link or a reload brings it back. */
import { navigate, useSearch } from "wouter/use-browser-location";

/** Changes several keys at once. An empty value removes its key. */
export function setParams(changes: Record<string, string | number | null | undefined>) {
  const params = new URLSearchParams(location.search);
  for (const [key, value] of Object.entries(changes)) {
    if (value || value === 0) params.set(key, String(value));
    else params.delete(key);
  }
  navigate(`${location.pathname}${params.size ? `?${params}` : ""}`, { replace: true });
}

/** Like `useState`, for `?key=`. */
export function useParam<T extends string = string>(key: string, fallback = "" as NoInfer<T>) {
  const value = (new URLSearchParams(useSearch()).get(key) ?? fallback) as T;
  return [value, (next: T) => setParams({ [key]: next === fallback ? null : next })] as const;
}
