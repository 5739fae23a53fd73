/** Loads a definition, or begins a new one, and gives it to a page to edit. */
import { useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { type ComponentType, useEffect } from "react";
import { useLocation } from "wouter";
import { Problem } from "../api/client";
import { editorOf } from "../api/kinds";
import { useApi } from "../api/workspace";
import { setParams } from "../ui/address";
import { Button } from "../ui/Button";
import { Pending } from "../ui/Empty";
import { Page } from "../ui/Page";
import { EarlierDrafts } from "./EarlierDrafts";
import { type Editing, useEditing } from "./editing";
import { keptAt, useKeys, useSwitches } from "./keeping";
import type { Schema } from "./model/shapes";
import { useSchema } from "./names";
import { hasDrafts, type Stored, shelfOf } from "./shelf";
import "./editor.css";
import "./forms/forms.css";

interface Props {
  kind: string;
  /** Without one, it is new. */
  name?: string;
  page: ComponentType<{ editing: Editing }>;
}

export function Opened(props: Props) {
  const { kind, name } = props;
  const [api, keyOf, { data: schema, error }] = [useApi(), useKeys(kind), useSchema()];
  const stored = useQuery({
    queryKey: ["stored", kind, name],
    queryFn: () => shelfOf(api, kind, schema?.kinds[kind] ?? {}).read(name ?? ""),
    enabled: Boolean(schema && name),
    structuralSharing: false,
    gcTime: 0,
  });
  const switches = useSwitches();
  // Unsaved work outlives the definition that it was begun from.
  const isGone = stored.error instanceof Problem && stored.error.status === 404;
  if (schema && (!name || stored.data || (isGone && keptAt(keyOf(name))))) {
    return <Edited key={switches} {...props} schema={schema} latest={stored.data} />;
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

function Edited({
  kind,
  name,
  page: Shown,
  schema,
  latest,
}: Props & { schema: Schema; latest?: Stored }) {
  const editing = useEditing(schema, kind, name, latest);
  const [, navigate] = useLocation();
  // Not between two saves: the next page would take the second for someone else's.
  const created = !name && !editing.isBusy && editing.stored?.name;
  useEffect(() => {
    if (created) navigate(editorOf(kind, created) + location.search, { replace: true });
  }, [created, kind, navigate]);
  return <Shown editing={editing} />;
}
