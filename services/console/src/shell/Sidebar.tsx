import {
  Box,
  Check,
  ChevronRight,
  ChevronsUpDown,
  CircleUser,
  KeyRound,
  LogOut,
  Plus,
  Search,
} from "lucide-react";
import { Fragment, useState } from "react";
import { Link, useLocation } from "wouter";
import { NewWorkspaceDialog } from "../access/NewWorkspaceDialog";
import { PasswordDialog } from "../access/PasswordDialog";
import { pluralOf } from "../api/hrefs";
import { useMe } from "../api/me";
import { useWorkspace } from "../api/workspace";
import { storedValue } from "../browser/storage";
import { capitalize } from "../format/text";
import { Menu } from "../ui/Menu";
import { Tag } from "../ui/Tag";
import logo from "./logo.svg";
import { GROUPS, useLinks } from "./pages";
import { endSession } from "./SignIn";
import { THEME_CHOICES } from "./theme";

export function Sidebar({ onSearch }: { onSearch: () => void }) {
  const { name: user, kind, workspaces, administrator } = useMe();
  const [changing, setChanging] = useState(false);
  const [creating, setCreating] = useState(false);
  const { name, role } = useWorkspace();
  const [, navigate] = useLocation();
  const switches = workspaces.map(({ name: each }) => ({
    label: each,
    icon: each === name ? Check : Box,
    run: () => navigate(`~/w/${each}`),
  }));
  return (
    <nav className="sidebar" aria-label="Pages">
      <Menu
        items={[
          ...switches,
          administrator && { label: "New workspace", icon: Plus, run: () => setCreating(true) },
        ]}
      >
        <button type="button" className="workspace" aria-label={`Workspace ${name}`}>
          <img src={logo} alt="" width={22} height={22} />
          <span className="grow clip">{name}</span>
          <ChevronsUpDown className="muted" />
        </button>
      </Menu>
      <button type="button" onClick={onSearch}>
        <Search />
        <span className="grow">Search</span>
        <kbd>{navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}</kbd>
      </button>
      <PageLinks />
      <div className="grow" />
      <Menu
        items={[
          ...THEME_CHOICES,
          kind === "user" && {
            label: "Change password",
            icon: KeyRound,
            run: () => setChanging(true),
          },
          { label: "Sign out", icon: LogOut, run: endSession },
        ]}
      >
        <button type="button" title="Account">
          <CircleUser />
          <span className="grow clip">{user}</span>
          <Tag>{role}</Tag>
        </button>
      </Menu>
      {creating && <NewWorkspaceDialog onClose={() => setCreating(false)} />}
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </nav>
  );
}

const foldedGroups = storedValue("folded");

/** The links, in groups that fold. A folded one still shows the page that is open. */
function PageLinks() {
  const [[path], links] = [useLocation(), useLinks()];
  const here = `/${path.split("/")[1]?.replace(/^new-(.+)/, (_, word) => pluralOf(capitalize(word)))}`;
  const folded = (foldedGroups.use() ?? "Access").split(" ");
  return GROUPS.map((group) => {
    const members = links.filter((link) => link.group === group);
    const isFolded = !!group && folded.includes(group);
    const toggled = isFolded ? folded.filter((each) => each !== group) : [...folded, group];
    return (
      <Fragment key={group ?? ""}>
        {group && (
          <button
            type="button"
            className="group"
            aria-expanded={!isFolded}
            onClick={() => foldedGroups.set(toggled.join(" "))}
          >
            {group} <ChevronRight />
          </button>
        )}
        {members.map(({ href, label, icon: Icon }) => (
          <Link
            key={href}
            href={href}
            title={label}
            className={isFolded && href !== here ? "folded" : undefined}
            aria-current={href === here ? "page" : undefined}
          >
            <Icon />
            <span>{label}</span>
          </Link>
        ))}
      </Fragment>
    );
  });
}
