/** Reads and changes as hooks. Each workspace has a cache of its own, keyed by path and parameters. */
import {
  keepPreviousData,
  QueryClient,
  type UseQueryOptions,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { use, useEffect, useMemo, useRef } from "react";
import { toast } from "../browser/toast";
import { server } from "./client";
import { Problem } from "./problems";
import type { paths } from "./schema";
import { WorkspaceContext } from "./workspace";

/** Milliseconds between two reads of a list that changes by itself. */
export const POLL_INTERVAL = 3000;

type Json<T> = { get: { responses: { 200: { content: { "application/json": T } } } } };
type PathsOf<T> = { [P in keyof paths]: paths[P] extends Json<T> ? P : never }[keyof paths];
type Body<P extends keyof paths> = paths[P] extends Json<infer T> ? T : never;
type Page<T> = { items: T[]; next?: string | null };
type Params<P extends keyof paths> = paths[P] extends { get: { parameters: infer T } } ? T : never;

export function createQueryClient() {
  const isTransient = (error: Error) =>
    error instanceof Problem && (!error.status || error.status > 500);
  return new QueryClient({
    defaultOptions: {
      // The api may be on this very machine, whatever the browser thinks of the network.
      queries: { networkMode: "always", retry: (tries, error) => tries < 2 && isTransient(error) },
      mutations: { networkMode: "always" },
    },
  });
}

function useReader<T>(path: string) {
  const workspace = use(WorkspaceContext);
  const client = path.startsWith("/api/") || !workspace ? server : workspace.api;
  const get = client.GET as (path: string, init: object) => Promise<{ data: T }>;
  return async (params: unknown, signal: AbortSignal) => (await get(path, { params, signal })).data;
}

/** `useGet("/runs/{run}", { path: { run } })`. The options are those of `useQuery`. */
export function useGet<P extends PathsOf<unknown>, T = Body<P>>(
  path: P,
  params: Params<P>,
  options?: Omit<UseQueryOptions<Body<P>, Error, T>, "queryKey" | "queryFn">,
) {
  const read = useReader<Body<P>>(path);
  return useQuery({
    queryKey: [path, params],
    queryFn: ({ signal }) => read(params, signal),
    ...options,
  });
}

export interface List<T> {
  /** Undefined until the first page has come. */
  items: T[] | undefined;
  error: Error | null;
  /** Loads the next page, if there is one. */
  more?: () => void;
}

/** A list, page by page. With `live`, it is read again and again while it is short. */
export function useList<P extends PathsOf<Page<unknown>>>(
  path: P,
  params: Params<P>,
  { live = false, enabled = true } = {},
) {
  type Item = Body<P> extends Page<infer T> ? T : never;
  const read = useReader<Page<Item>>(path);
  const { query, ...rest } = params as { query?: object };
  const { data, error, hasNextPage, fetchNextPage, isFetching } = useInfiniteQuery({
    queryKey: [path, params, "pages"],
    queryFn: ({ pageParam: cursor, signal }) =>
      read({ ...rest, query: { ...query, cursor } }, signal),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => live && POLL_INTERVAL * (state.data?.pages.length ?? 1) ** 2,
    gcTime: 30_000,
    enabled,
  });
  const items = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  const more = hasNextPage && !isFetching && !error ? () => void fetchNextPage() : undefined;
  return { items, error, more } satisfies List<Item>;
}

/**
 * A change. Afterwards all that is on screen is read again, and `done` is shown. A failure is shown
 * as a toast, unless the caller shows `error` in place (`inline`) and is still there to do so.
 */
export function useAction<Input = void, Output = unknown>(
  change: (input: Input) => Promise<Output>,
  options: { done?: string; inline?: boolean; onDone?: (output: Output) => void } = {},
) {
  const cache = useQueryClient();
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);
  return useMutation({
    mutationFn: change,
    onSuccess(output) {
      if (options.done) toast(options.done);
      options.onDone?.(output);
      void cache.invalidateQueries();
    },
    onError: (error) => (options.inline && isShown.current) || toast(error.message, "failed"),
  });
}
