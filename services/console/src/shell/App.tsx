/** Signs the user in, and finds the workspace that the address names. */
import { QueryClientProvider } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useMemo, useState } from "react";
import { Redirect, Route, Switch } from "wouter";
import { apiOf } from "../api/client";
import { MeContext, RereadMeContext } from "../api/me";
import { LIVE, newCache, useGet } from "../api/queries";
import { useToken } from "../api/token";
import { type Role, WorkspaceContext } from "../api/workspace";
import { Button, LinkButton } from "../ui/Button";
import { Empty, Pending } from "../ui/Empty";
import { stored } from "../ui/stored";
import { Toasts } from "../ui/Toasts";
import { leave } from "./leaving";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";
import { theme } from "./theme";

const lastWorkspace = stored("workspace");

export function App() {
  const token = useToken();
  const chosen = theme.use();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = chosen ?? "system";
  }, [chosen]);
  return (
    <>
      <Cache key={token}>{token ? <Workspaces /> : <SignIn />}</Cache>
      <Toasts />
    </>
  );
}

/** Nothing read as one user, or in one workspace, is ever shown for another. */
function Cache({ children }: { children: ReactNode }) {
  const [cache] = useState(newCache);
  return <QueryClientProvider client={cache}>{children}</QueryClientProvider>;
}

function Workspaces() {
  const {
    data: me,
    error,
    refetch,
  } = useGet("/api/v1/me", {}, { refetchInterval: (query) => (query.state.data ? 60_000 : LIVE) });
  if (!me) return <Pending error={error} />;
  const find = (wanted?: string | null) => me.workspaces.find(({ name }) => name === wanted);
  const usual = find(lastWorkspace.get()) ?? find("default") ?? me.workspaces[0];
  const outside = (title: string) => (
    <main className="sign-in">
      <Empty
        icon={Box}
        title={title}
        action={
          <>
            {usual && <LinkButton href={`~/w/${usual.name}`}>Go to {usual.name}</LinkButton>}
            <Button onClick={leave}>Sign out</Button>
          </>
        }
      >
        You are signed in as {me.name}. An admin of a workspace can make you a member.
      </Empty>
    </main>
  );
  return (
    <MeContext value={me}>
      <Switch>
        <Route path="/w/:workspace" nest>
          {({ workspace }) => {
            const found = find(workspace);
            if (!found) return outside(`You are in no workspace named “${workspace}”`);
            return (
              <Cache key={workspace}>
                <RereadMeContext value={refetch}>
                  <Workspace name={found.name} role={found.role} />
                </RereadMeContext>
              </Cache>
            );
          }}
        </Route>
        <Route>
          {usual ? (
            <Redirect to={`/w/${usual.name}`} replace />
          ) : (
            outside("You are in no workspace")
          )}
        </Route>
      </Switch>
    </MeContext>
  );
}

function Workspace({ name, role }: { name: string; role: Role }) {
  const workspace = useMemo(() => ({ name, api: apiOf(name), role }), [name, role]);
  useEffect(() => lastWorkspace.set(name), [name]);
  return (
    <WorkspaceContext value={workspace}>
      <Shell />
    </WorkspaceContext>
  );
}
