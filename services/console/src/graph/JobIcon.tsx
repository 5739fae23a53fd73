import {
  ArrowLeftRight,
  Bell,
  Box,
  Braces,
  Database,
  FileSpreadsheet,
  Globe,
  Hourglass,
  type LucideIcon,
  Table2,
  Terminal,
  UserCheck,
  Workflow,
  Zap,
} from "lucide-react";

const ICONS: Record<string, LucideIcon> = {
  bash: Terminal,
  python: Braces,
  sql: Database,
  query: Table2,
  prql: Table2,
  http: Globe,
  sync: ArrowLeftRight,
  excel: FileSpreadsheet,
  spark: Zap,
  notify: Bell,
  workflow: Workflow,
  wait: Hourglass,
  approval: UserCheck,
};

/** A type that is not listed gets a plain box. */
export function JobIcon({ type }: { type: string }) {
  const Icon = ICONS[type.split("_")[0] ?? ""] ?? Box;
  return <Icon />;
}
