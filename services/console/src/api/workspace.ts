/** The workspace that the address names, its client, and what the user may do in it. */
import { createContext, use } from "react";
import type { Api, Schemas } from "./client";

export type Role = Schemas["Role"];
const ROLES: Role[] = ["viewer", "trigger", "operator", "editor", "admin"];

export const WorkspaceContext = createContext<{ name: string; api: Api; role: Role } | null>(null);

export function useWorkspace() {
  const workspace = use(WorkspaceContext);
  if (!workspace) throw new Error("this component belongs inside a workspace");
  return workspace;
}

export const useApi = () => useWorkspace().api;

export const allows = (role: Role, needed: Role) => ROLES.indexOf(role) >= ROLES.indexOf(needed);

/** Does the user have this role, or a higher one? */
export const useCan = (needed: Role) => allows(useWorkspace().role, needed);
