/** Every page of a workspace: its address, its code, and its place in the sidebar and the palette. */
import {
  Bell,
  BellRing,
  Box,
  Boxes,
  CalendarDays,
  Container,
  DatabaseZap,
  FileCode,
  Files,
  Gauge,
  History,
  House,
  KeyRound,
  ListChecks,
  type LucideIcon,
  Play,
  Plug,
  Radio,
  ScrollText,
  Server,
  Settings,
  SquareFunction,
  Table2,
  Ticket,
  UserCog,
  Users,
  Workflow,
} from "lucide-react";
import { type ComponentType, createElement, lazy } from "react";
import { headingOf, pluralOf } from "../api/hrefs";
import { useMe } from "../api/me";
import { allows, type Role, useWorkspace } from "../api/workspace";

interface PageEntry {
  /** Under `/w/WORKSPACE`. The first that matches is shown; it reads its parts with `useParams`. */
  path: string;
  page: ComponentType;
  /** Who may open it, if not every member. */
  needs?: Role | "administrator";
  /** `key` goes there after `g`. */
  link?: { label: string; icon: LucideIcon; group?: Group; key?: string };
}

export const GROUPS = [undefined, "Activity", "Build", "Compute", "Workspace", "Access"] as const;
type Group = (typeof GROUPS)[number];

const ListPage = lazy(() => import("../resources/ListPage"));
const ResourceEditor = lazy(() => import("../resources/ResourceEditor"));

/** A kind's list and editors. All else about the kind comes from the schema. */
function pagesOf(kind: string, icon: LucideIcon, group: Group): PageEntry[] {
  const word = kind.toLowerCase();
  const plural = pluralOf(kind);
  const editor = () => createElement(ResourceEditor, { kind });
  return [
    {
      path: `/${plural}`,
      page: () => createElement(ListPage, { kind, icon }),
      link: { label: headingOf(kind), icon, group },
    },
    { path: `/${plural}/:name`, page: editor },
    { path: `/new-${word}`, page: editor, needs: "editor" },
  ];
}

const WorkflowEditor = lazy(() => import("../editor/workflow/WorkflowEditor"));

export const PAGES: PageEntry[] = [
  {
    path: "/",
    page: lazy(() => import("../home/HomePage")),
    link: { label: "Home", icon: House, key: "h" },
  },
  {
    path: "/workflows",
    page: lazy(() => import("../workflows/WorkflowsPage")),
    link: { label: "Workflows", icon: Workflow, key: "w" },
  },
  { path: "/workflows/:name", page: lazy(() => import("../workflows/WorkflowPage")) },
  {
    path: "/runs",
    page: lazy(() => import("../runs/RunsPage")),
    link: { label: "Runs", icon: Play, key: "r" },
  },
  { path: "/runs/:run", page: lazy(() => import("../runs/page/RunPage")) },
  {
    path: "/tables",
    page: lazy(() => import("../tables/TablesPage")),
    link: { label: "Tables", icon: Table2, key: "t" },
  },
  {
    path: "/events",
    page: lazy(() => import("../activity/EventsPage")),
    link: { label: "Events", icon: Radio, group: "Activity", key: "e" },
  },
  {
    path: "/backfills",
    page: lazy(() => import("../activity/BackfillsPage")),
    link: { label: "Backfills", icon: History, group: "Activity", key: "b" },
  },
  {
    path: "/jobs",
    page: lazy(() => import("../ranking/RankingPage")),
    link: { label: "Slow or flaky", icon: Gauge, group: "Activity" },
  },
  {
    path: "/alerts",
    page: lazy(() => import("../activity/AlertsPage")),
    link: { label: "Alerts", icon: BellRing, group: "Activity", key: "a" },
  },
  {
    path: "/replication-slots",
    page: lazy(() => import("../activity/ReplicationSlotsPage")),
    link: { label: "Replication", icon: DatabaseZap, group: "Activity" },
  },
  { path: "/workflows/:name/edit", page: WorkflowEditor },
  { path: "/new-workflow", page: WorkflowEditor, needs: "editor" },
  ...pagesOf("Script", FileCode, "Build"),
  ...pagesOf("Connection", Plug, "Build"),
  ...pagesOf("Table", ListChecks, "Build"),
  {
    path: "/files",
    page: lazy(() => import("../resources/FilesPage")),
    link: { label: "Files", icon: Files, group: "Build" },
  },
  ...pagesOf("Cluster", Boxes, "Compute"),
  ...pagesOf("Container", Container, "Compute"),
  ...pagesOf("Function", SquareFunction, "Compute"),
  ...pagesOf("Node", Server, "Compute"),
  ...pagesOf("Calendar", CalendarDays, "Workspace"),
  ...pagesOf("Notifier", Bell, "Workspace"),
  {
    path: "/secrets",
    page: lazy(() => import("../resources/SecretsPage")),
    link: { label: "Secrets", icon: KeyRound, group: "Workspace" },
  },
  {
    path: "/settings",
    page: () => createElement(ResourceEditor, { kind: "Workspace" }),
    link: { label: "Settings", icon: Settings, group: "Workspace" },
  },
  {
    path: "/members",
    page: lazy(() => import("../access/MembersPage")),
    link: { label: "Members", icon: Users, group: "Access" },
    needs: "admin",
  },
  {
    path: "/tokens",
    page: lazy(() => import("../access/TokensPage")),
    link: { label: "Tokens", icon: Ticket, group: "Access" },
  },
  {
    path: "/users",
    page: lazy(() => import("../access/UsersPage")),
    link: { label: "Users", icon: UserCog, group: "Access" },
    needs: "administrator",
  },
  {
    path: "/workspaces",
    page: lazy(() => import("../access/WorkspacesPage")),
    link: { label: "Workspaces", icon: Box, group: "Access" },
    needs: "administrator",
  },
  {
    path: "/audit",
    page: lazy(() => import("../access/AuditPage")),
    link: { label: "Audit log", icon: ScrollText, group: "Access" },
    needs: "admin",
  },
];

export function useMayOpen() {
  const [{ role }, { administrator }] = [useWorkspace(), useMe()];
  return ({ needs = "viewer" }: PageEntry) =>
    needs === "administrator" ? administrator : allows(role, needs);
}

/** The pages that this user is offered. */
export const useLinks = () =>
  PAGES.filter(useMayOpen()).flatMap(({ path, link }) => (link ? [{ ...link, href: path }] : []));
