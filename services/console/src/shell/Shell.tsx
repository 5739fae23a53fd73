/** The sidebar, and beside it the page that the address names. */

import { Compass, Lock, RefreshCw } from "lucide-react";
import { Component, type ReactNode, Suspense, useState } from "react";
import { Route, Switch, useLocation } from "wouter";
import { Button, LinkButton } from "../ui/Button";
import { EmptyState, Pending } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { CommandPalette } from "./CommandPalette";
import { PAGES, useMayOpen } from "./pages";
import { Sidebar } from "./Sidebar";
import { useShortcuts } from "./useShortcuts";

export function Shell() {
  const [searching, setSearching] = useState(false);
  const [path] = useLocation();
  const mayOpen = useMayOpen();
  useShortcuts(() => setSearching(true));
  return (
    <div className="shell">
      <a className="skip button" href="#page">
        Skip to the page
      </a>
      <Sidebar onSearch={() => setSearching(true)} />
      <main id="page" tabIndex={-1}>
        <ErrorBoundary key={path}>
          <Suspense fallback={<Pending />}>
            <Switch>
              {PAGES.map((entry) => (
                <Route
                  key={entry.path}
                  path={entry.path}
                  component={mayOpen(entry) ? entry.page : NotAllowed}
                />
              ))}
              <Page title="Not found">
                <EmptyState
                  icon={Compass}
                  title="There is no page at this address"
                  action={<LinkButton href="/">Go home</LinkButton>}
                />
              </Page>
            </Switch>
          </Suspense>
        </ErrorBoundary>
      </main>
      {searching && <CommandPalette onClose={() => setSearching(false)} />}
    </div>
  );
}

function NotAllowed() {
  return (
    <Page title="Not allowed">
      <EmptyState
        icon={Lock}
        title="Your role does not allow this page"
        action={<LinkButton href="/">Go home</LinkButton>}
      >
        Ask an admin if you need it.
      </EmptyState>
    </Page>
  );
}

/** A page that breaks, or whose code an upgrade has replaced, leaves the rest usable. */
class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <EmptyState icon={RefreshCw} title="This page could not be shown" action={reload}>
        {this.state.error.message}
      </EmptyState>
    );
  }
}
