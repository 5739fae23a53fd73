/** Every page of a workspace: its address, its code, and its place in the sidebar and the palette. */
import {
  BellRing,
  Gauge,
  History,
  House,
  type LucideIcon,
  Play,
  Radio,
  Workflow,
} from "lucide-react";
import { type ComponentType, lazy } from "react";
import { ACCESS_PAGES } from "./access/pages";
import type { Role } from "./api/workspace";
import { RESOURCE_PAGES } from "./resources/pages";

export interface PageEntry {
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

export const PAGES: PageEntry[] = [
  {
    path: "/",
    page: lazy(() => import("./home/HomePage")),
    link: { label: "Home", icon: House, key: "h" },
  },
  {
    path: "/workflows",
    page: lazy(() => import("./workflows/WorkflowsPage")),
    link: { label: "Workflows", icon: Workflow, key: "w" },
  },
  { path: "/workflows/:name", page: lazy(() => import("./workflows/WorkflowPage")) },
  {
    path: "/runs",
    page: lazy(() => import("./runs/RunsPage")),
    link: { label: "Runs", icon: Play, key: "r" },
  },
  { path: "/runs/:run", page: lazy(() => import("./runs/RunPage")) },
  {
    path: "/events",
    page: lazy(() => import("./activity/EventsPage")),
    link: { label: "Events", icon: Radio, group: "Activity", key: "e" },
  },
  {
    path: "/backfills",
    page: lazy(() => import("./activity/BackfillsPage")),
    link: { label: "Backfills", icon: History, group: "Activity", key: "b" },
  },
  {
    path: "/jobs",
    page: lazy(() => import("./ranking/RankingPage")),
    link: { label: "Slow or flaky", icon: Gauge, group: "Activity" },
  },
  {
    path: "/alerts",
    page: lazy(() => import("./activity/AlertsPage")),
    link: { label: "Alerts", icon: BellRing, group: "Activity", key: "a" },
  },
  ...RESOURCE_PAGES,
  ...ACCESS_PAGES,
];
