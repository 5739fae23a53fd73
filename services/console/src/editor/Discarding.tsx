/** The menu that drops unsaved changes, the draft or the whole definition, and gets a draft back. */
import { useQueryClient } from "@tanstack/react-query";
import { Eraser, History, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { flushSync } from "react-dom";
import { useLocation } from "wouter";
import { Problem } from "../api/client";
import { pluralOf } from "../api/kinds";
import { useAction } from "../api/queries";
import { useApi } from "../api/workspace";
import { setParams } from "../ui/address";
import { Confirm } from "../ui/Confirm";
import { Menu } from "../ui/Menu";
import { Authors } from "./Authors";
import type { Editing } from "./editing";
import { hasDrafts, routeOf, type Stored } from "./shelf";

type What = "draft" | "all";

export function Discarding({ editing }: { editing: Editing }) {
  const { kind, stored, dirty } = editing;
  const [asked, setAsked] = useState<{ what: What; seen: Stored }>();
  // Read anew, so that the question names all whose work is at stake.
  const ask = async (what: What) => setAsked({ what, seen: await editing.read() });
  const asking = useAction(ask);
  return (
    <>
      <Menu
        items={[
          stored &&
            hasDrafts(kind) && {
              label: "Earlier drafts",
              icon: History,
              run: () => setParams({ drafts: 1 }),
            },
          { label: "Discard unsaved changes", icon: Undo2, run: editing.discard, disabled: !dirty },
          Boolean(stored?.hasDraft && stored.version) && {
            label: "Discard the draft",
            icon: Eraser,
            run: () => asking.mutate("draft"),
          },
          stored &&
            kind !== "Workspace" && {
              label: `Delete this ${kind.toLowerCase()}`,
              icon: Trash2,
              danger: true,
              run: () => asking.mutate("all"),
            },
        ]}
      />
      {asked && (
        <Question
          {...asked}
          editing={editing}
          askAgain={() => ask(asked.what)}
          onClose={() => setAsked(undefined)}
        />
      )}
    </>
  );
}

interface Props {
  editing: Editing;
  what: What;
  seen: Stored;
  askAgain: () => Promise<void>;
  onClose: () => void;
}

function Question({ editing, what, seen, askAgain, onClose }: Props) {
  const [{ kind, dirty }, { name, draft, version }] = [editing, seen];
  const [api, cache, [, navigate]] = [useApi(), useQueryClient(), useLocation()];
  const params = { path: { name }, header: { "if-match": `"${seen.revision}"` } };

  /** What a colleague has saved since is not dropped unseen. */
  async function refused(error: unknown): Promise<never> {
    if (!(error instanceof Problem && error.status === 412)) throw error;
    await askAgain();
    throw new Error("Nothing was done, since it has just been changed. Check this again first.");
  }
  const dropDraft = () =>
    editing.restart(() => api.DELETE(`/${pluralOf(kind)}/{name}/draft`, { params })).catch(refused);
  async function remove() {
    await api.DELETE(routeOf(kind), { params }).catch(refused);
    flushSync(editing.discard);
    flushSync(() => navigate(`/${pluralOf(kind)}`));
    cache.removeQueries({ queryKey: ["stored"] });
  }

  const atStake = draft && (
    <p>
      The draft holds work by <Authors of={draft.authors} />. It can be restored from Earlier drafts
      {what === "all" && ", at this page's address"}.
    </p>
  );
  return what === "draft" ? (
    <Confirm
      title="Discard the draft?"
      verb="Discard"
      action={dropDraft}
      danger
      disabled={!draft}
      onClose={onClose}
    >
      {atStake || <p>There is no draft any more.</p>}
      <p>
        The editor goes back to version {version}
        {dirty && ", and your unsaved changes are lost"}.
      </p>
    </Confirm>
  ) : (
    <Confirm
      title={`Delete ${name}?`}
      verb="Delete"
      done="Deleted"
      action={remove}
      danger
      onClose={onClose}
    >
      {atStake || (
        <p>
          It was last changed by <Authors of={[seen.updated]} />.
        </p>
      )}
      <p>It is refused while another definition uses it. Past runs stay.</p>
    </Confirm>
  );
}
