import {
  Box,
  Check,
  ChevronsUpDown,
  CircleUser,
  KeyRound,
  LogOut,
  Plus,
  Search,
} from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { NewWorkspace } from "../access/NewWorkspace";
import { PasswordDialog } from "../access/PasswordDialog";
import { useMe } from "../api/me";
import { useWorkspace } from "../api/workspace";
import { Menu } from "../ui/Menu";
import { leave } from "./leaving";
import logo from "./logo.svg";
import { PageLinks } from "./PageLinks";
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
          { label: "Sign out", icon: LogOut, run: leave },
        ]}
      >
        <button type="button" title="Account">
          <CircleUser />
          <span className="grow clip">{user}</span>
          <span className="tag">{role}</span>
        </button>
      </Menu>
      {creating && <NewWorkspace onClose={() => setCreating(false)} />}
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </nav>
  );
}
