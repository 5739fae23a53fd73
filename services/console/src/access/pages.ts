/** The pages about who may do what. */
import { Box, ScrollText, Ticket, UserCog, Users } from "lucide-react";
import { lazy } from "react";
import type { PageEntry } from "../pages";

export const ACCESS_PAGES: PageEntry[] = [
  {
    path: "/members",
    page: lazy(() => import("./MembersPage")),
    link: { label: "Members", icon: Users, group: "Access" },
    needs: "admin",
  },
  {
    path: "/tokens",
    page: lazy(() => import("./TokensPage")),
    link: { label: "Tokens", icon: Ticket, group: "Access" },
  },
  {
    path: "/users",
    page: lazy(() => import("./UsersPage")),
    link: { label: "Users", icon: UserCog, group: "Access" },
    needs: "administrator",
  },
  {
    path: "/workspaces",
    page: lazy(() => import("./WorkspacesPage")),
    link: { label: "Workspaces", icon: Box, group: "Access" },
    needs: "administrator",
  },
  {
    path: "/audit",
    page: lazy(() => import("./AuditPage")),
    link: { label: "Audit log", icon: ScrollText, group: "Access" },
    needs: "admin",
  },
];
