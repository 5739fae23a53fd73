/** Makes the draft the newest version, after showing what that changes. */

import { useState } from "react";
import { Problem } from "../api/client";
import { pluralOf } from "../api/kinds";
import { useAction, useGet } from "../api/queries";
import { useApi } from "../api/workspace";
import { useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Pending } from "../ui/Empty";
import { Field } from "../ui/Field";
import { Notice } from "../ui/Notice";
import { toast } from "../ui/Toasts";
import { Diff } from "../workflows/Versions";
import { Authors } from "./Authors";
import type { Editing } from "./editing";
import { listOf, textOf } from "./model/value";
import { authorsSince, type Stored } from "./shelf";

export function Submitting({ editing }: { editing: Editing }) {
  const { stored, dirty } = editing;
  // In the address, since saving a new definition moves to another page.
  const [open, setOpen] = useParam("submit");
  const [shown, setShown] = useState<Stored>();
  const next = open ? (shown ?? (stored?.draft && !dirty ? stored : undefined)) : undefined;
  if (next !== shown) setShown(next);

  async function prepare() {
    const saved = await editing.saveOnNewest();
    if (saved && !saved.draft) toast(`Nothing is left to submit: this is version ${saved.version}`);
    setOpen(saved?.draft ? "1" : "");
    return saved;
  }
  const preparing = useAction(prepare);
  return (
    <>
      <Button
        kind="primary"
        busy={preparing.isPending}
        disabled={stored && !dirty && !stored.hasDraft}
        onClick={() => preparing.mutate()}
      >
        Submit
      </Button>
      {shown && (
        <Review editing={editing} first={shown} prepare={prepare} onClose={() => setOpen("")} />
      )}
    </>
  );
}

interface Props {
  editing: Editing;
  first: Stored;
  prepare: () => Promise<Stored | undefined>;
  onClose: () => void;
}

/** It submits the very draft that it shows. If another is saved meanwhile, it shows that and asks again. */
function Review({ editing, first, prepare, onClose }: Props) {
  const [api, plural] = [useApi(), pluralOf(editing.kind)];
  const [note, setNote] = useState("");
  const [seen, setSeen] = useState(first);
  const [known] = useState(editing.takenIn?.authors.length);
  const since = editing.takenIn?.authors.slice(known) ?? [];
  const { name, value, version, draft, revision } = seen;
  const changes = useGet(`/${plural}/{name}/compare`, {
    path: { name },
    query: { old: String(version ?? "latest"), new: `draft-${draft?.id}` },
  });
  const submit = useAction(
    async () => {
      const params = { path: { name }, header: { "if-match": `"${revision}"` } };
      try {
        await api.POST(`/${plural}/{name}/submit`, {
          params,
          body: { note: note || undefined, force: false },
        });
      } catch (error) {
        if (!(error instanceof Problem && [409, 412].includes(error.status))) throw error;
        const newest = await prepare();
        if (newest?.revision === revision) throw error;
        if (newest?.draft) setSeen(newest);
        return;
      }
      await editing.reread();
      toast("Submitted");
      onClose();
    },
    { inline: true },
  );
  const hasTriggers = ["schedules", "events"].some((key) => listOf(value.get(key)).length);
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
        {!version && begins && " Its schedules and events start at once."}
      </p>
      {!changes.data ? (
        <Pending error={changes.error} />
      ) : changes.data.diff ? (
        <Diff text={changes.data.diff} />
      ) : (
        <p className="muted">The two are the same.</p>
      )}
      <Field label="Note" hint="Why it changed, for the list of versions.">
        <input value={note} maxLength={1000} onChange={({ target }) => setNote(target.value)} />
      </Field>
    </Dialog>
  );
}
