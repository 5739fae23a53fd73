/** Secrets: they can be set and deleted, and never read. */

import { KeyRound, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { useNames } from "../api/lookups";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { Field, NameField } from "../ui/Field";
import { Menu } from "../ui/Menu";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table, timeColumn } from "../ui/Table";
import { useSearch } from "../ui/useSearch";

export default function SecretsPage() {
  const [api, canEdit] = [useApi(), useCan("editor")];
  const { search, box, nothing } = useSearch("Search secrets");
  const list = useList("/secrets", { query: { search } });
  const [setting, setSetting] = useState<string>();
  const [deleting, setDeleting] = useState<string>();
  const add = canEdit && (
    <Button kind="primary" icon={Plus} onClick={() => setSetting("")}>
      New secret
    </Button>
  );
  const columns: Column<Schemas["Secret"]>[] = [
    { title: "Name", cell: ({ name }) => <strong>{name}</strong> },
    { title: "Write it as", cell: ({ name }) => <code>{`\${secret.${name}}`}</code> },
    timeColumn("Changed", (secret) => secret.updated_at),
    actionsColumn(({ name }) => (
      <Menu
        label={`Actions for ${name}`}
        items={[
          canEdit && { label: "Replace the value", icon: KeyRound, run: () => setSetting(name) },
          canEdit && {
            label: "Delete",
            icon: Trash2,
            danger: true,
            run: () => setDeleting(name),
          },
        ]}
      />
    )),
  ];
  return (
    <Page title="Secrets" actions={add} toolbar={box}>
      <Table
        label="Secrets"
        list={list}
        columns={columns}
        rowKey={({ name }) => name}
        empty={
          nothing ?? (
            <EmptyState icon={KeyRound} title="No secrets yet" action={add}>
              Keep a password or a key here, and refer to it by name. It is never shown again, and
              is masked in logs.
            </EmptyState>
          )
        }
      />
      {setting !== undefined && (
        <SecretDialog known={setting} onClose={() => setSetting(undefined)} />
      )}
      {deleting && (
        <ConfirmDialog
          title={`Delete ${deleting}?`}
          verb="Delete"
          done="Deleted"
          danger
          action={() => api.DELETE("/secrets/{name}", { params: { path: { name: deleting } } })}
          onClose={() => setDeleting(undefined)}
        >
          <p>Its value cannot be brought back. It is refused while a definition uses it.</p>
        </ConfirmDialog>
      )}
    </Page>
  );
}

function SecretDialog({ known, onClose }: { known: string; onClose: () => void }) {
  const api = useApi();
  const [name, setName] = useState(known);
  const [value, setValue] = useState("");
  const [hasLines, setLines] = useState(false);
  const exists = useNames("Secret", name).some((each) => each.name === name);
  const input = {
    value,
    required: true,
    spellCheck: false,
    onChange: ({ target }: { target: { value: string } }) => setValue(target.value),
  };
  return (
    <ConfirmDialog
      title={known ? `Replace the value of ${known}` : "New secret"}
      verb={exists ? "Replace" : "Save"}
      done="Saved"
      action={() => api.PUT("/secrets/{name}", { params: { path: { name } }, body: { value } })}
      onClose={onClose}
    >
      {!known && (
        <NameField
          hint={
            exists
              ? "There is one of this name. Its value will be replaced."
              : "Letters, digits, dots, - and _."
          }
          value={name}
          pattern="[^\/]*[^.\/][^\/]*"
          onChange={setName}
        />
      )}
      <Field label="Value" hint="It is never shown again.">
        {hasLines ? (
          <textarea {...input} className="mono" rows={6} />
        ) : (
          <input
            {...input}
            type="password"
            autoComplete="new-password"
            onPaste={(event) => {
              // A password field would drop the line ends of a key or a certificate.
              const pasted = event.clipboardData.getData("text");
              if (!pasted.trim().includes("\n")) return;
              event.preventDefault();
              setLines(true);
              setValue(pasted);
            }}
          />
        )}
      </Field>
    </ConfirmDialog>
  );
}
