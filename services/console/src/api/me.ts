import { createContext, use } from "react";
import type { Schemas } from "./client";

export const MeContext = createContext<Schemas["Me"] | null>(null);

/** Reads again who is signed in, after a change of their workspaces or roles. */
export const RefetchMeContext = createContext<() => Promise<unknown>>(async () => {});

/** Who is signed in. */
export function useMe() {
  const me = use(MeContext);
  if (!me) throw new Error("this component belongs behind the sign-in");
  return me;
}
