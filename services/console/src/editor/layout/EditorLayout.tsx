/** What every editor has around its forms: saving, undo, its problems, and the YAML. */

import { CircleAlert, Redo2, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { headingOf, pluralOf } from "../../api/hrefs";
import { useParam } from "../../browser/searchParams";
import { useHotkeys } from "../../browser/useHotkeys";
import { capitalize, pluralize } from "../../format/text";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import { Page } from "../../ui/Page";
import { Tabs } from "../../ui/Tabs";
import { DraftTag, Tag } from "../../ui/Tag";
import { Versions } from "../../workflows/Versions";
import { useVocabulary } from "../code/useVocabulary";
import { Control } from "../forms/Control";
import { type Form, FormContext } from "../forms/context";
import type { Mistake } from "../model/shapes";
import { at, type Path, textOf } from "../model/value";
import { hasDrafts } from "../state/definitionStore";
import type { EditorState } from "../state/useEditor";
import { useSave } from "../state/useSave";
import { Banners } from "./Banners";
import { ConflictDialog } from "./ConflictDialog";
import { DiscardMenu } from "./DiscardMenu";
import { EarlierDrafts } from "./EarlierDrafts";
import { SubmitButton } from "./SubmitButton";
import { YamlView } from "./YamlView";

interface Props {
  editor: EditorState;
  /** The forms, by id. The first is the default. YAML and the versions are added. */
  tabs: Record<string, ReactNode>;

  actions?: ReactNode;
  badges?: ReactNode;
  notice?: ReactNode;
  /** Brings the form of a place into view. */
  onReveal?: (path: Path) => void;
  children: (tab: string) => ReactNode;
}

export function EditorLayout(props: Props) {
  const { editor, tabs, actions, badges, notice, onReveal, children } = props;
  const { kind, stored, dirty, fault, readOnly, value, refusals } = editor;
  const [defaultTab = ""] = Object.keys(tabs);
  const [tab, setTab] = useParam("tab", defaultTab);
  const [revealed, setRevealed] = useState<{ problem?: Mistake }>();
  const save = useSave(editor);
  const vocabulary = useVocabulary(value);
  useHotkeys({
    s: () => save.mutate(),
    z: editor.undo,
    "Shift+z": editor.redo,
    y: editor.redo,
  });

  // A form that was only just opened is not scolded for being empty.
  const isEarly = !stored && !refusals && tab !== "yaml";
  const problems = editor.problems.filter(
    ({ path }) => !isEarly || !path || at(value, ...path.slice(0, 2)) !== undefined,
  );
  const form: Form = {
    editor,
    Control,
    readOnly: readOnly || Boolean(fault),
    problems: fault ? [] : problems,
    vocabulary,
    timezone: textOf(value.get("timezone")) || undefined,
  };

  function reveal(problem?: Mistake) {
    setRevealed({ problem });
    if (fault || tab === "yaml") return setTab("yaml");
    if (onReveal) onReveal(problem?.path ?? []);
    else setTab(defaultTab);
    setTimeout(() => document.querySelector(".problem")?.scrollIntoView({ block: "center" }), 50);
  }
  const revealFirst = useEffectEvent(() => reveal(editor.problems[0]));
  useEffect(() => {
    if (refusals) revealFirst();
  }, [refusals]);

  const listedProblems: readonly Mistake[] = fault ? [fault] : problems;
  const plural = pluralOf(kind);
  const crumbs: [string, string][] = kind === "Workspace" ? [] : [[headingOf(kind), `/${plural}`]];
  const isWorkflow = kind === "Workflow" && stored;
  if (isWorkflow) crumbs.push([stored.name, `/workflows/${stored.name}`]);
  // A workflow's versions are on its own page.
  const hasVersions = stored && kind !== "Workflow" && kind !== "Workspace";
  const name = isWorkflow ? "Editor" : (stored?.name ?? `New ${kind.toLowerCase()}`);
  return (
    <Page
      title={kind === "Workspace" ? "Settings" : name}
      crumbs={crumbs}
      badges={
        <>
          {stored?.version && <Tag>Version {stored.version}</Tag>}
          {stored?.hasDraft && <DraftTag />}
          {dirty && <Tag tone="warn">Unsaved</Tag>}
          {readOnly && <Tag>Read only</Tag>}
          {badges}
        </>
      }
      actions={
        <>
          {actions}
          {!readOnly && (
            <>
              <Button
                kind={hasDrafts(kind) ? "plain" : "primary"}
                title="Ctrl+S"
                busy={save.isPending}
                disabled={stored && !dirty}
                onClick={() => save.mutate()}
              >
                {hasDrafts(kind) ? "Save draft" : "Save"}
              </Button>
              {hasDrafts(kind) && <SubmitButton editor={editor} />}
              <DiscardMenu editor={editor} />
            </>
          )}
        </>
      }
      toolbar={
        <>
          <Tabs
            label="Views"
            tabs={{ ...tabs, yaml: "YAML", versions: hasVersions && "Versions" }}
            value={tab}
            onChange={setTab}
          />
          <span className="grow" />
          {listedProblems.length > 0 && (
            <Menu
              items={[...new Map(listedProblems.map((each) => [each.message, each])).values()].map(
                (each) => ({ label: capitalize(each.message), run: () => reveal(each) }),
              )}
            >
              <Button kind="quiet" className="problems" icon={CircleAlert}>
                {pluralize(listedProblems.length, "problem")}
              </Button>
            </Menu>
          )}
          {!readOnly && (
            <>
              <Button
                kind="quiet"
                icon={Undo2}
                label="Undo"
                disabled={!editor.undo}
                onClick={editor.undo}
              />
              <Button
                kind="quiet"
                icon={Redo2}
                label="Redo"
                disabled={!editor.redo}
                onClick={editor.redo}
              />
            </>
          )}
        </>
      }
    >
      <FormContext value={form}>
        <Banners editor={editor} inYaml={tab === "yaml"} onFixYaml={reveal}>
          {notice}
        </Banners>
        {tab === "yaml" ? (
          <YamlView editor={editor} revealed={revealed} />
        ) : tab === "versions" && hasVersions ? (
          <Versions plural={plural} name={stored.name} />
        ) : (
          children(tab)
        )}
      </FormContext>
      {stored && hasDrafts(kind) && (
        <EarlierDrafts kind={kind} name={stored.name} editor={editor} />
      )}
      <ConflictDialog editor={editor} />
    </Page>
  );
}
