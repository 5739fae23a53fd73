/** Reads that several pages share. */
import { keepPreviousData } from "@tanstack/react-query";
import { useGet } from "./queries";
import { useWorkspace } from "./workspace";

export const useSchema = () => useGet("/api/v1/schema/plain", {}, { staleTime: "static" });

/** The names of one kind that exist, for pickers and for completion. */
export function useNames(kind: string, search = "", enabled = true) {
  const options = { enabled, placeholderData: keepPreviousData };
  return useGet("/names", { query: { kind, search, limit: 1000 } }, options).data?.items ?? [];
}

/** The tables whose ids hold each word of `search`. */
export function useTableIds(search = "", enabled = true) {
  const options = { enabled, placeholderData: keepPreviousData };
  const found = useGet("/tables", { query: { search, limit: 50 } }, options).data?.items ?? [];
  return found.filter(({ pattern }) => !pattern).map(({ id }) => ({ name: id }));
}

export function useWorkspaceSettings(enabled = true) {
  const path = { workspace: useWorkspace().name };
  return useGet("/api/v1/workspaces/{workspace}", { path }, { enabled }).data;
}

/** Does the workspace take only `${dlf.name}` for a parameter? */
export const useNeedsPrefix = () =>
  String(useWorkspaceSettings()?.variable_format).includes("dlf.");
