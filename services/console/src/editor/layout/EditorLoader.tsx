/** Loads a definition, or begins a new one, and gives it to a page to edit. */
import { useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { type ComponentType, useEffect } from "react";
import { useLocation } from "wouter";
import { editorHref } from "../../api/hrefs";
import { useSchema } from "../../api/lookups";
import { hasStatus } from "../../api/problems";
import { useApi } from "../../api/workspace";
import { setParams } from "../../browser/searchParams";
import { Button } from "../../ui/Button";
import { Pending } from "../../ui/EmptyState";
import { Page } from "../../ui/Page";
import type { Schema } from "../model/shapes";
import { definitionStore, hasDrafts, type StoredDefinition } from "../state/definitionStore";
import { type EditorState, useEditor } from "../state/useEditor";
import { unsavedWorkAt, useStorageKey, useSwitchCount } from "../state/useUnsavedWork";
import { EarlierDrafts } from "./EarlierDrafts";
import "./editor.css";
import "../forms/forms.css";

interface Props {
  kind: string;
  /** Without one, it is new. */
  name?: string;
  page: ComponentType<{ editor: EditorState }>;
}

export function EditorLoader(props: Props) {
  const { kind, name } = props;
  const [api, keyOf, { data: schema, error }] = [useApi(), useStorageKey(kind), useSchema()];
  const stored = useQuery({
    queryKey: ["stored", kind, name],
    queryFn: () => definitionStore(api, kind, schema?.kinds[kind] ?? {}).read(name ?? ""),
    enabled: Boolean(schema && name),
    structuralSharing: false,
    gcTime: 0,
  });
  const switchCount = useSwitchCount();
  // Unsaved work outlives the definition that it was begun from.
  const isGone = hasStatus(stored.error, 404);
  if (schema && (!name || stored.data || (isGone && unsavedWorkAt(keyOf(name))))) {
    return <LoadedEditor key={switchCount} {...props} schema={schema} latest={stored.data} />;
  }
  const mayHaveDrafts = isGone && name && hasDrafts(kind);
  return (
    <Page
      title={name ?? kind}
      actions={
        mayHaveDrafts && (
          <Button icon={History} onClick={() => setParams({ drafts: 1 })}>
            Earlier drafts
          </Button>
        )
      }
    >
      <Pending error={error ?? stored.error} />
      {mayHaveDrafts && <EarlierDrafts kind={kind} name={name} />}
    </Page>
  );
}

function LoadedEditor({
  kind,
  name,
  page: EditorPage,
  schema,
  latest,
}: Props & { schema: Schema; latest?: StoredDefinition }) {
  const editor = useEditor(schema, kind, name, latest);
  const [, navigate] = useLocation();
  // Not between two saves: the next page would take the second for someone else's.
  const created = !name && !editor.isBusy && editor.stored?.name;
  useEffect(() => {
    if (created) navigate(editorHref(kind, created) + location.search, { replace: true });
  }, [created, kind, navigate]);
  return <EditorPage editor={editor} />;
}
