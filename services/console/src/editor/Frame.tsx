/** What every editor has around its forms: saving, undo, its problems, and the YAML. */

import { CircleAlert, Redo2, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { pluralOf } from "../api/kinds";
import { useParam } from "../ui/address";
import { Button } from "../ui/Button";
import { DraftTag } from "../ui/DraftTag";
import { Menu } from "../ui/Menu";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { counted, sentence } from "../ui/words";
import { Banners } from "./Banners";
import { Conflict } from "./Conflict";
import { Discarding } from "./Discarding";
import { EarlierDrafts } from "./EarlierDrafts";
import type { Editing } from "./editing";
import { type Form, FormContext, type Mistake } from "./forms/form";
import { useCommands } from "./keys";
import { at, type Path, textOf } from "./model/value";
import { useVocabulary } from "./names";
import { Submitting } from "./Submitting";
import { useSaving } from "./saving";
import { hasDrafts } from "./shelf";
import { YamlView } from "./YamlView";

interface Props {
  editing: Editing;
  /** The forms, by id. The first is the usual one, and YAML is added. */
  tabs: Record<string, ReactNode>;
  /** Tabs that follow YAML. */
  lastTabs?: Record<string, ReactNode>;
  actions?: ReactNode;
  badges?: ReactNode;
  notice?: ReactNode;
  /** Brings the form of a place into view. */
  onReveal?: (path: Path) => void;
  children: (tab: string) => ReactNode;
}

export function Frame(props: Props) {
  const { editing, tabs, lastTabs, actions, badges, notice, onReveal, children } = props;
  const { kind, stored, dirty, fault, readOnly, value, refusals } = editing;
  const [usual = ""] = Object.keys(tabs);
  const [tab, setTab] = useParam("tab", usual);
  const [sought, setSought] = useState<{ problem?: Mistake }>();
  const saving = useSaving(editing);
  const vocabulary = useVocabulary(value);
  useCommands({
    s: () => saving.mutate(),
    z: editing.undo,
    "Shift+z": editing.redo,
    y: editing.redo,
  });

  // A form that was only just opened is not scolded for being empty.
  const isEarly = !stored && !refusals && tab !== "yaml";
  const problems = editing.problems.filter(
    ({ path }) => !isEarly || !path || at(value, ...path.slice(0, 2)) !== undefined,
  );
  const form: Form = {
    editing,
    readOnly: readOnly || Boolean(fault),
    problems: fault ? [] : problems,
    vocabulary,
    timezone: textOf(value.get("timezone")) || undefined,
  };

  function reveal(problem?: Mistake) {
    setSought({ problem });
    if (fault || tab === "yaml") return setTab("yaml");
    if (onReveal) onReveal(problem?.path ?? []);
    else setTab(usual);
    setTimeout(() => document.querySelector(".problem")?.scrollIntoView({ block: "center" }), 50);
  }
  const revealFirst = useEffectEvent(() => reveal(editing.problems[0]));
  useEffect(() => {
    if (refusals) revealFirst();
  }, [refusals]);

  const listed: readonly Mistake[] = fault ? [fault] : problems;
  const plural = pluralOf(kind);
  const crumbs: [string, string][] = kind === "Workspace" ? [] : [[sentence(plural), `/${plural}`]];
  const isWorkflow = kind === "Workflow" && stored;
  if (isWorkflow) crumbs.push([stored.name, `/workflows/${stored.name}`]);
  const name = isWorkflow ? "Editor" : (stored?.name ?? `New ${kind.toLowerCase()}`);
  return (
    <Page
      title={kind === "Workspace" ? "Settings" : name}
      crumbs={crumbs}
      badges={
        <>
          {stored?.version && <span className="tag">Version {stored.version}</span>}
          {stored?.hasDraft && <DraftTag />}
          {dirty && (
            <span className="tag" data-tone="warn">
              Unsaved
            </span>
          )}
          {readOnly && <span className="tag">Read only</span>}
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
                busy={saving.isPending}
                disabled={stored && !dirty}
                onClick={() => saving.mutate()}
              >
                {hasDrafts(kind) ? "Save draft" : "Save"}
              </Button>
              {hasDrafts(kind) && <Submitting editing={editing} />}
              <Discarding editing={editing} />
            </>
          )}
        </>
      }
      toolbar={
        <>
          <Tabs
            label="Views"
            tabs={{ ...tabs, yaml: "YAML", ...lastTabs }}
            value={tab}
            onChange={setTab}
          />
          <span className="grow" />
          {listed.length > 0 && (
            <Menu
              items={[...new Map(listed.map((each) => [each.message, each])).values()].map(
                (each) => ({ label: sentence(each.message), run: () => reveal(each) }),
              )}
            >
              <Button kind="quiet" className="problems" icon={CircleAlert}>
                {counted(listed.length, "problem")}
              </Button>
            </Menu>
          )}
          {!readOnly && (
            <>
              <Button
                kind="quiet"
                icon={Undo2}
                label="Undo"
                disabled={!editing.undo}
                onClick={editing.undo}
              />
              <Button
                kind="quiet"
                icon={Redo2}
                label="Redo"
                disabled={!editing.redo}
                onClick={editing.redo}
              />
            </>
          )}
        </>
      }
    >
      <FormContext value={form}>
        <Banners editing={editing} inYaml={tab === "yaml"} onMend={reveal}>
          {notice}
        </Banners>
        {tab === "yaml" ? <YamlView editing={editing} sought={sought} /> : children(tab)}
      </FormContext>
      {stored && hasDrafts(kind) && (
        <EarlierDrafts kind={kind} name={stored.name} editing={editing} />
      )}
      <Conflict editing={editing} />
    </Page>
  );
}
