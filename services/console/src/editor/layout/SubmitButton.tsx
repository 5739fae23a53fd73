/** Makes the draft the newest version, after showing what that changes. */

import { useState } from "react";
import { pluralOf } from "../../api/hrefs";
import { hasStatus } from "../../api/problems";
import { useAction, useGet } from "../../api/queries";
import { useApi } from "../../api/workspace";
import { useParam } from "../../browser/searchParams";
import { toast } from "../../browser/toast";
import { ChangeImpact } from "../../lineage/Downstream";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/Field";
import { Notice } from "../../ui/Notice";
import { Diff } from "../../workflows/Diff";
import { listOf, textOf } from "../model/value";
import { authorsSince, ifMatch, type StoredDefinition } from "../state/definitionStore";
import type { EditorState } from "../state/useEditor";
import { Authors } from "./Authors";

export function SubmitButton({ editor }: { editor: EditorState }) {
  const { stored, dirty } = editor;
  // In the address, since saving a new definition moves to another page.
  const [open, setOpen] = useParam("submit");
  const [shown, setShown] = useState<StoredDefinition>();
  const next = open ? (shown ?? (stored?.draft && !dirty ? stored : undefined)) : undefined;
  if (next !== shown) setShown(next);

  async function prepare() {
    const saved = await editor.saveOnNewest();
    if (saved && !saved.draft) toast(`Nothing is left to submit: this is version ${saved.version}`);
    setOpen(saved?.draft ? "1" : "");
    return saved;
  }
  const preparation = useAction(prepare);
  return (
    <>
      <Button
        kind="primary"
        busy={preparation.isPending}
        disabled={stored && !dirty && !stored.hasDraft}
        onClick={() => preparation.mutate()}
      >
        Submit
      </Button>
      {shown && (
        <SubmitDialog editor={editor} first={shown} prepare={prepare} onClose={() => setOpen("")} />
      )}
    </>
  );
}

interface Props {
  editor: EditorState;
  first: StoredDefinition;
  prepare: () => Promise<StoredDefinition | undefined>;
  onClose: () => void;
}

/** It submits the very draft that it shows. If another is saved meanwhile, it shows that and asks again. */
function SubmitDialog({ editor, first, prepare, onClose }: Props) {
  const [api, plural] = [useApi(), pluralOf(editor.kind)];
  const [note, setNote] = useState("");
  const [seen, setSeen] = useState(first);
  const [known] = useState(editor.mergedChanges?.authors.length);
  const since = editor.mergedChanges?.authors.slice(known) ?? [];
  const { name, value, version, draft, revision } = seen;
  const changes = useGet(`/${plural}/{name}/compare`, {
    path: { name },
    query: { old: String(version ?? "latest"), new: `draft-${draft?.id}` },
  });
  const submit = useAction(
    async () => {
      const params = { path: { name }, header: ifMatch(seen) };
      try {
        await api.POST(`/${plural}/{name}/submit`, {
          params,
          body: { note: note || undefined, force: false },
        });
      } catch (error) {
        if (!hasStatus(error, 409, 412)) throw error;
        const newest = await prepare();
        if (newest?.revision === revision) throw error;
        if (newest?.draft) setSeen(newest);
        return;
      }
      await editor.refetch();
      toast("Submitted");
      onClose();
    },
    { inline: true },
  );
  const hasTriggers = ["schedules", "events", "upstream"].some(
    (key) => listOf(value.get(key)).length,
  );
  const begins = hasTriggers && textOf(value.get("mode")) !== "continuous";
  return (
    <Dialog
      wide
      title={`Submit ${name}`}
      onClose={onClose}
      error={submit.error}
      submit={{
        label: "Submit",
        busy: submit.isPending,
        disabled: !changes.data,
        run: () => submit.mutate(),
      }}
    >
      {seen !== first && (
        <Notice tone="warn">
          Not submitted yet: it was changed by{" "}
          <Authors of={since.length ? since : authorsSince(first, seen)} elsewhere /> while you were
          looking. This shows it as it is now.
        </Notice>
      )}
      <p>
        The draft, by <Authors of={draft?.authors ?? []} />,{" "}
        {version ? `replaces version ${version} in new runs.` : "becomes the first version."}
        {!version && begins && " Its triggers start at once."}
      </p>
      <ChangeImpact {...{ plural, name }} version={`draft-${draft?.id}`} lead="It affects" />
      <Diff query={changes} same={<p className="muted">The two are the same.</p>} />
      <TextField
        label="Note"
        hint="Why it changed, for the list of versions."
        value={note}
        maxLength={1000}
        onChange={setNote}
      />
    </Dialog>
  );
}
