/** Each save of a draft, what became of it, and the way back to one. */
import { History } from "lucide-react";
import { useState } from "react";
import { Problem, type Schemas } from "../api/client";
import { pluralOf } from "../api/kinds";
import { useAction, useGet, useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Empty, Pending } from "../ui/Empty";
import { Time } from "../ui/Time";
import { sentence } from "../ui/words";
import { Diff } from "../workflows/Versions";
import { useNames } from "./Authors";
import type { Editing } from "./editing";
import { authorOf } from "./shelf";

type Draft = Schemas["SavedDraft"];

interface Props {
  kind: string;
  name: string;
  /** Without it, the definition was deleted. */
  editing?: Editing;
}

/** It is open while the address has `drafts`. */
export function EarlierDrafts(props: Props) {
  const [open, setOpen] = useParam("drafts");
  return open ? <Chosen {...props} onClose={() => setOpen("")} /> : null;
}

function Chosen({ kind, name, editing, onClose }: Props & { onClose: () => void }) {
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
  const owners = useNames(current?.authors.map(authorOf) ?? []);

  async function restore() {
    // Unsaved changes become an earlier draft too.
    const saved = await editing?.save();
    if (editing && !saved) throw new Error("Save or discard your unsaved changes first.");
    const header = saved ? { "if-match": `"${saved.revision}"` } : {};
    const params = { path: { name, draft: chosen?.id ?? 0 }, header };
    const send = () => api.POST(`/${plural}/{name}/drafts/{draft}/restore`, { params });
    await (editing ? editing.restart(send) : send());
  }
  const restoring = useAction(restore, { done: "Restored", inline: true, onDone: onClose });
  const isNone = items?.length === 0 || (error instanceof Problem && error.status === 404);
  return (
    <Dialog
      wide
      title="Earlier drafts"
      onClose={onClose}
      error={restoring.error}
      submit={
        canRestore && chosen
          ? {
              label: "Restore",
              busy: restoring.isPending,
              disabled: chosen === current || !changes.data,
              run: () => restoring.mutate(),
            }
          : undefined
      }
    >
      {isNone ? (
        <Empty icon={History} title="No drafts">
          Each save of a draft is kept here, also when it is replaced or discarded.
        </Empty>
      ) : !items ? (
        <Pending error={error} />
      ) : (
        <div className="drafts">
          <nav aria-label="Drafts">
            {items.map((draft) => (
              <Entry key={draft.id} draft={draft} isChosen={draft === chosen} choose={choose} />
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
              {editing?.dirty && " Your unsaved changes are saved first, and stay in it too."}
            </p>
            {!changes.data ? (
              <Pending error={changes.error} />
            ) : changes.data.diff ? (
              <Diff text={changes.data.diff} />
            ) : (
              <p>Nothing: the two are the same.</p>
            )}
          </section>
        </div>
      )}
    </Dialog>
  );
}

function Entry(props: { draft: Draft; isChosen: boolean; choose: (id: number) => void }) {
  const { id, authors, state, ended_by, ended_at } = props.draft;
  const ender = useNames(ended_by ? [{ name: ended_by, at: ended_at ?? "" }] : []);
  return (
    <button type="button" aria-current={props.isChosen} onClick={() => props.choose(id)}>
      <strong>
        <Time at={authors.at(-1)?.saved_at} exact />
      </strong>
      <span>By {useNames(authors.map(authorOf))}</span>
      <span className="muted">
        {sentence(state)}
        {ended_by && ` by ${ender}`}
      </span>
    </button>
  );
}
