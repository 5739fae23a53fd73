import { Play, Plus, SearchX } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { useCan } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { BulkWorkflowActions } from "../bulk/BulkWorkflowActions";
import { useRowSelection } from "../bulk/useRowSelection";
import { TagFilter } from "../filters/TagFilter";
import { formatPlanTime } from "../format/time";
import { Button, LinkButton } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { toneOf } from "../ui/StateBadge";
import { actionsColumn, type Column, Table } from "../ui/Table";
import { DraftTag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";
import { HealthBadge } from "./HealthBadge";
import { NoWorkflows } from "./NoWorkflows";
import { RunDialog } from "./RunDialog";
import { StartSwitch } from "./StartSwitch";
import "./workflows.css";

type WorkflowSummary = Schemas["WorkflowGlance"];

export default function WorkflowsPage() {
  const { search, box } = useSearch("Search workflows");
  const [tag, setTag] = useParam("tag");
  const [running, setRunning] = useState<string>();
  const [canTrigger, canEdit] = [useCan("trigger"), useCan("editor")];
  const filter = { search: search || undefined, tag: tag ? [tag] : [] };
  const list = useList("/overview/workflows", { query: filter }, { live: true });
  const selection = useRowSelection(filter);
  const nameOf = ({ name }: WorkflowSummary) => name;
  const columns: Column<WorkflowSummary>[] = [
    ...selection.columns(nameOf, nameOf),
    {
      title: "Started",
      hideTitle: true,
      width: 60,
      cell: (each) => each.version && <StartSwitch {...each} />,
    },
    {
      title: "Name",
      cell: ({ name, description, tags, has_draft }) => (
        <span className="row">
          <Link className="workflow-name clip" href={`/workflows/${name}`}>
            {name}
          </Link>
          {has_draft && <DraftTag />}
          {tags?.slice(0, 3).map((each) => (
            <button
              key={each}
              type="button"
              className="tag"
              tabIndex={-1}
              onClick={() => setTag(each)}
            >
              {each}
            </button>
          ))}
          <span className="muted clip grow" title={description ?? undefined}>
            {description}
          </span>
        </span>
      ),
    },
    {
      title: "Runs when",
      width: "19%",
      variant: "minor",
      cell: (each) => (
        <span className="muted" title={runsWhen(each)}>
          {runsWhen(each)}
        </span>
      ),
    },
    { title: "Health", width: 100, cell: (each) => <HealthBadge of={each} /> },
    { title: "Recent runs", width: 136, cell: (each) => <Recent runs={each.recent_runs} /> },
    {
      title: "Last run",
      width: 84,
      variant: "minor",
      cell: ({ recent_runs: [last] }) =>
        last ? (
          <Link href={`/runs/${last.id}`}>
            <Time at={last.created_at} />
          </Link>
        ) : (
          <Time />
        ),
    },
    {
      title: "Next run",
      width: 80,
      variant: "minor",
      cell: (each) => <Time at={each.next_run_at} />,
    },
    actionsColumn(
      ({ name, version, mode }) =>
        canTrigger &&
        version &&
        mode !== "continuous" && (
          <Button kind="quiet" icon={Play} label={`Run ${name}`} onClick={() => setRunning(name)} />
        ),
    ),
  ];
  const toolbar = (
    <>
      {box}
      <TagFilter />
      <span className="grow" />
      <div className="row">
        <BulkWorkflowActions filter={filter} selection={selection} />
      </div>
    </>
  );
  const none = (
    <EmptyState icon={SearchX} title="No workflow fits">
      Try other words, or another tag.
    </EmptyState>
  );
  return (
    <Page
      title="Workflows"
      toolbar={toolbar}
      actions={
        canEdit && (
          <LinkButton kind="primary" icon={Plus} href="/new-workflow">
            New workflow
          </LinkButton>
        )
      }
    >
      <Table
        key={`${search} ${tag}`}
        label="Workflows"
        list={list}
        columns={columns}
        rowKey={nameOf}
        href={({ name }) => `/workflows/${name}`}
        empty={search || tag ? none : <NoWorkflows />}
      />
      {running && <RunDialog name={running} onClose={() => setRunning(undefined)} />}
    </Page>
  );
}

function runsWhen({ mode, schedules_in_words, event_types, upstream }: WorkflowSummary) {
  if (mode === "continuous") return "continuously";
  const causes = [...Object.values(schedules_in_words), ...event_types.map((type) => `on ${type}`)];
  const inputs = [upstream?.tables ?? [], upstream?.workflows ?? []].flat();
  if (inputs.length) causes.push(`after ${inputs.join(upstream?.any ? " or " : " and ")}`);
  return causes.join("; ") || "by hand";
}

/** For the eye and the mouse. The workflow's own page has the same runs for the keyboard. */
function Recent({ runs }: { runs: WorkflowSummary["recent_runs"] }) {
  return (
    <span className="recent" aria-hidden>
      {runs.map(({ id, state, ...run }) => (
        <Link
          key={id}
          href={`/runs/${id}`}
          tabIndex={-1}
          data-tone={toneOf(state)}
          title={`${formatPlanTime(run)}: ${state}`}
        />
      ))}
    </span>
  );
}
