/** Signs the user in, and finds the workspace that the address names. */
import { QueryClientProvider } from "@tanstack/react-query";
import { Box } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useMemo, useState } from "react";
import { Redirect, Route, Switch } from "wouter";
import { apiOf } from "../api/client";
import { MeContext, RefetchMeContext } from "../api/me";
import { createQueryClient, POLL_INTERVAL, useGet } from "../api/queries";
import { useToken } from "../api/token";
import { type Role, WorkspaceContext } from "../api/workspace";
import { storedValue } from "../browser/storage";
import { Button, LinkButton } from "../ui/Button";
import { EmptyState, Pending } from "../ui/EmptyState";
import { Toasts } from "../ui/Toasts";
import { Shell } from "./Shell";
import { endSession, SignIn } from "./SignIn";
import { theme } from "./theme";

const lastWorkspace = storedValue("workspace");

export function App() {
  const token = useToken();
  const chosen = theme.use();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = chosen ?? "system";
  }, [chosen]);
  return (
    <>
      <QueryScope key={token}>{token ? <Workspaces /> : <SignIn />}</QueryScope>
      <Toasts />
    </>
  );
}

/** Nothing read as one user, or in one workspace, is ever shown for another. */
function QueryScope({ children }: { children: ReactNode }) {
  const [cache] = useState(createQueryClient);
  return <QueryClientProvider client={cache}>{children}</QueryClientProvider>;
}

function Workspaces() {
  const {
    data: me,
    error,
    refetch,
  } = useGet(
    "/api/v1/me",
    {},
    { refetchInterval: (query) => (query.state.data ? 60_000 : POLL_INTERVAL) },
  );
  if (!me) return <Pending error={error} />;
  const find = (wanted?: string | null) => me.workspaces.find(({ name }) => name === wanted);
  const defaultWorkspace = find(lastWorkspace.get()) ?? find("default") ?? me.workspaces[0];
  const outside = (title: string) => (
    <main className="sign-in">
      <EmptyState
        icon={Box}
        title={title}
        action={
          <>
            {defaultWorkspace && (
              <LinkButton href={`~/w/${defaultWorkspace.name}`}>
                Go to {defaultWorkspace.name}
              </LinkButton>
            )}
            <Button onClick={endSession}>Sign out</Button>
          </>
        }
      >
        You are signed in as {me.name}. An admin of a workspace can make you a member.
      </EmptyState>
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
              <QueryScope key={workspace}>
                <RefetchMeContext value={refetch}>
                  <Workspace name={found.name} role={found.role} />
                </RefetchMeContext>
              </QueryScope>
            );
          }}
        </Route>
        <Route>
          {defaultWorkspace ? (
            <Redirect to={`/w/${defaultWorkspace.name}`} replace />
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
