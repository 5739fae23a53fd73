/** Goes to any page, workflow, table, script, run or workspace by its name. */
import { keepPreviousData } from "@tanstack/react-query";
import { Box, FileCode, type LucideIcon, Play, Table2, Workflow } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { tableHref } from "../api/hrefs";
import { useMe } from "../api/me";
import { useGet } from "../api/queries";
import { SearchDialog } from "../ui/SearchDialog";
import { useLinks } from "./pages";
import { THEME_CHOICES } from "./theme";

interface Choice {
  label: string;
  icon: LucideIcon;
  run: () => void;
  key?: string;
}

const PART_OF_RUN_ID = /^[0-9a-f-]{6,36}$/;

export function CommandPalette({ onClose }: { onClose: () => void }) {
  const workspaces = useMe().workspaces.map(({ name }) => name);
  const [typed, setTyped] = useState("");
  const [, navigate] = useLocation();
  const search = typed.trim().toLowerCase();
  const request = [{ query: { search, limit: 8 } }, { placeholderData: keepPreviousData }] as const;
  const workflows = useGet("/workflows", ...request).data?.items ?? [];
  const scripts = useGet("/scripts", ...request).data?.items ?? [];
  const tables =
    useGet("/tables", request[0], { ...request[1], enabled: search !== "" }).data?.items ?? [];
  const mayBeRun = PART_OF_RUN_ID.test(search);
  const runs = (useGet("/runs", request[0], { enabled: mayBeRun }).data?.items ?? [])
    .filter(({ id }) => id.includes(search))
    .map(({ id, workflow }) => ({
      label: `${id.slice(-8)} of ${workflow}`,
      icon: Play,
      run: () => navigate(`/runs/${id}`),
    }));
  const linkTo = (label: string, icon: LucideIcon, href: string) => ({
    label,
    icon,
    run: () => navigate(href),
  });
  const has = (text: string) => text.toLowerCase().includes(search);
  // An answer may be to what was typed before.
  const named = (found: Record<string, unknown>[], icon: LucideIcon, plural: string) =>
    found
      .filter(({ name, description }) => has(`${name} ${description ?? ""}`))
      .map(({ name }) => linkTo(String(name), icon, `/${plural}/${name}`));
  const matching = (choices: Choice[]) => choices.filter(({ label }) => has(label));
  const groups: [string, Choice[]][] = [
    ["Run", runs],
    ["Page", matching(useLinks().map((link) => ({ ...link, run: () => navigate(link.href) })))],
    ["Workflow", named(workflows, Workflow, "workflows")],
    [
      "Table",
      tables
        .filter(
          ({ id }) =>
            search !== "" && search.split(/\s+/).every((word) => id.toLowerCase().includes(word)),
        )
        .map(({ id }) => linkTo(id, Table2, tableHref(id))),
    ],
    ["Script", named(scripts, FileCode, "scripts")],
    ["Workspace", matching(workspaces.map((name) => linkTo(name, Box, `~/w/${name}`))).slice(0, 8)],
    ["Theme", matching(THEME_CHOICES)],
  ];
  const choices = groups.flatMap(([group, all]) =>
    all.map((choice) => ({
      run: choice.run,
      rank: choice.label.toLowerCase().startsWith(search) ? 0 : 1,
      content: (
        <>
          <choice.icon />
          <span className="grow clip">{choice.label}</span>
          {choice.key && <kbd>G {choice.key.toUpperCase()}</kbd>}
          <span className="muted">{group}</span>
        </>
      ),
      id: `${group}-${choice.label}`.replaceAll(" ", "-"),
    })),
  );
  choices.sort((a, b) => a.rank - b.rank);
  return (
    <SearchDialog
      label="Search"
      placeholder="Go to a page, workflow, table, script or run id…"
      {...{ typed, choices, onClose }}
      onType={setTyped}
    />
  );
}
