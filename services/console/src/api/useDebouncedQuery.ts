/** Queries the server about work in progress, once the typing pauses. */
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

const DEBOUNCE_MS = 250;

export function useDebouncedValue<T>(value: T): T {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return debounced;
}

/** Until the new answer comes, it gives the one before. An `input` of null sends nothing. */
export function useDebouncedQuery<Input, Answer>(
  key: string,
  input: Input | null,
  send: (input: Input, signal: AbortSignal) => Promise<Answer>,
) {
  const json = useDebouncedValue(JSON.stringify(input));
  return useQuery({
    queryKey: [key, json],
    queryFn: ({ signal }) => send(JSON.parse(json), signal),
    placeholderData: keepPreviousData,
    enabled: json !== "null",
    gcTime: 0,
  });
}
