/** The menu that drops unsaved changes, the draft or the whole definition, and gets a draft back. */
import { useQueryClient } from "@tanstack/react-query";
import { Eraser, History, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { flushSync } from "react-dom";
import { useLocation } from "wouter";
import { pluralOf } from "../../api/hrefs";
import { hasStatus } from "../../api/problems";
import { useAction } from "../../api/queries";
import { useApi } from "../../api/workspace";
import { setParams } from "../../browser/searchParams";
import { ConfirmDialog } from "../../ui/ConfirmDialog";
import { Menu } from "../../ui/Menu";
import { hasDrafts, ifMatch, routeOf, type StoredDefinition } from "../state/definitionStore";
import type { EditorState } from "../state/useEditor";
import { Authors } from "./Authors";

type Scope = "draft" | "all";

export function DiscardMenu({ editor }: { editor: EditorState }) {
  const { kind, stored, dirty } = editor;
  const [target, setTarget] = useState<{ scope: Scope; seen: StoredDefinition }>();
  // Read anew, so that the question names all whose work is at stake.
  const open = async (scope: Scope) => setTarget({ scope, seen: await editor.read() });
  const opening = useAction(open);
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
          { label: "Discard unsaved changes", icon: Undo2, run: editor.discard, disabled: !dirty },
          Boolean(stored?.hasDraft && stored.version) && {
            label: "Discard the draft",
            icon: Eraser,
            run: () => opening.mutate("draft"),
          },
          stored &&
            kind !== "Workspace" && {
              label: `Delete this ${kind.toLowerCase()}`,
              icon: Trash2,
              danger: true,
              run: () => opening.mutate("all"),
            },
        ]}
      />
      {target && (
        <DiscardDialog
          {...target}
          editor={editor}
          reopen={() => open(target.scope)}
          onClose={() => setTarget(undefined)}
        />
      )}
    </>
  );
}

interface Props {
  editor: EditorState;
  scope: Scope;
  seen: StoredDefinition;
  reopen: () => Promise<void>;
  onClose: () => void;
}

function DiscardDialog({ editor, scope, seen, reopen, onClose }: Props) {
  const [{ kind, dirty }, { name, draft, version }] = [editor, seen];
  const [api, cache, [, navigate]] = [useApi(), useQueryClient(), useLocation()];
  const params = { path: { name }, header: ifMatch(seen) };

  /** What a colleague has saved since is not dropped unseen. */
  async function onRefusal(error: unknown): Promise<never> {
    if (!hasStatus(error, 412)) throw error;
    await reopen();
    throw new Error("Nothing was done, since it has just been changed. Check this again first.");
  }
  const dropDraft = () =>
    editor
      .restart(() => api.DELETE(`/${pluralOf(kind)}/{name}/draft`, { params }))
      .catch(onRefusal);
  async function remove() {
    await api.DELETE(routeOf(kind), { params }).catch(onRefusal);
    flushSync(editor.discard);
    flushSync(() => navigate(`/${pluralOf(kind)}`));
    cache.removeQueries({ queryKey: ["stored"] });
  }

  const atStake = draft && (
    <p>
      The draft holds work by <Authors of={draft.authors} />. It can be restored from Earlier drafts
      {scope === "all" && ", at this page's address"}.
    </p>
  );
  return scope === "draft" ? (
    <ConfirmDialog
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
    </ConfirmDialog>
  ) : (
    <ConfirmDialog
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
    </ConfirmDialog>
  );
}
