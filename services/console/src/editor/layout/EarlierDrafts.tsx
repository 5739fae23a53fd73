/** Each save of a draft, what became of it, and the way back to one. */
import { History } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { pluralOf } from "../../api/hrefs";
import { hasStatus } from "../../api/problems";
import { useAction, useGet, useList } from "../../api/queries";
import { useApi, useCan } from "../../api/workspace";
import { useParam } from "../../browser/searchParams";
import { capitalize } from "../../format/text";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { EmptyState, Pending } from "../../ui/EmptyState";
import { Time } from "../../ui/Time";
import { Diff } from "../../workflows/Diff";
import { authorOf, ifMatch } from "../state/definitionStore";
import type { EditorState } from "../state/useEditor";
import { useAuthorNames } from "./Authors";

type Draft = Schemas["SavedDraft"];

interface Props {
  kind: string;
  name: string;
  /** Without it, the definition was deleted. */
  editor?: EditorState;
}

/** It is open while the address has `drafts`. */
export function EarlierDrafts(props: Props) {
  const [open, setOpen] = useParam("drafts");
  return open ? <DraftsDialog {...props} onClose={() => setOpen("")} /> : null;
}

function DraftsDialog({ kind, name, editor, onClose }: Props & { onClose: () => void }) {
  const [api, plural, canRestore] = [useApi(), pluralOf(kind), useCan("editor")];
  const { items, error, more } = useList(`/${plural}/{name}/drafts`, { path: { name } });
  const [id, choose] = useState<number>();
  const current = items?.find(({ state }) => state === "current");
  const chosen = items?.find((each) => (id ? each.id === id : each !== current)) ?? current;
  const against = current && chosen !== current ? `draft-${current.id}` : "latest";
  const changes = useGet(
    `/${plural}/{name}/compare`,
    { path: { name }, query: { old: against, new: `draft-${chosen?.id}` } },
    { enabled: Boolean(chosen) },
  );
  const owners = useAuthorNames(current?.authors.map(authorOf) ?? []);

  async function restore() {
    // Unsaved changes become an earlier draft too.
    const saved = await editor?.save();
    if (editor && !saved) throw new Error("Save or discard your unsaved changes first.");
    const header = saved ? ifMatch(saved) : {};
    const params = { path: { name, draft: chosen?.id ?? 0 }, header };
    const send = () => api.POST(`/${plural}/{name}/drafts/{draft}/restore`, { params });
    await (editor ? editor.restart(send) : send());
  }
  const restoration = useAction(restore, { done: "Restored", inline: true, onDone: onClose });
  const isNone = items?.length === 0 || hasStatus(error, 404);
  return (
    <Dialog
      wide
      title="Earlier drafts"
      onClose={onClose}
      error={restoration.error}
      submit={
        canRestore && chosen
          ? {
              label: "Restore",
              busy: restoration.isPending,
              disabled: chosen === current || !changes.data,
              run: () => restoration.mutate(),
            }
          : undefined
      }
    >
      {isNone ? (
        <EmptyState icon={History} title="No drafts">
          Each save of a draft is kept here, also when it is replaced or discarded.
        </EmptyState>
      ) : !items ? (
        <Pending error={error} />
      ) : (
        <div className="drafts">
          <nav aria-label="Drafts">
            {items.map((draft) => (
              <DraftButton
                key={draft.id}
                draft={draft}
                isChosen={draft === chosen}
                choose={choose}
              />
            ))}
            {more && (
              <Button kind="quiet" onClick={more}>
                Older drafts
              </Button>
            )}
          </nav>
          <section className="stack" aria-label="Changes">
            <p className="muted">
              {chosen === current
                ? "What the current draft changes."
                : "What restoring it changes."}
              {current &&
                chosen !== current &&
                ` The current draft, by ${owners}, stays in this list.`}
              {editor?.dirty && " Your unsaved changes are saved first, and stay in it too."}
            </p>
            <Diff query={changes} same={<p>Nothing: the two are the same.</p>} />
          </section>
        </div>
      )}
    </Dialog>
  );
}

function DraftButton(props: { draft: Draft; isChosen: boolean; choose: (id: number) => void }) {
  const { id, authors, state, ended_by, ended_at } = props.draft;
  const endedBy = useAuthorNames(ended_by ? [{ name: ended_by, at: ended_at ?? "" }] : []);
  return (
    <button type="button" aria-current={props.isChosen} onClick={() => props.choose(id)}>
      <strong>
        <Time at={authors.at(-1)?.saved_at} exact />
      </strong>
      <span>By {useAuthorNames(authors.map(authorOf))}</span>
      <span className="muted">
        {capitalize(state)}
        {ended_by && ` by ${endedBy}`}
      </span>
    </button>
  );
}
