/** The files that a workflow's `once` jobs have loaded, as their target's database lists them. */
import { FileCheck, SkipForward, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { useApi } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { formatBytes } from "../format/text";
import { RunLink } from "../runs/Reason";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { TextField } from "../ui/Field";
import { actionsColumn, type Column, Table, timeColumn } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { useSearch } from "../ui/useSearch";
import type { Workflow } from "./useWorkflow";

type LoadedFile = Schemas["LoadedFile"];
type Target = { connection: string; table: string; pool: string };
type OnceJob = Target & { name: string };
type Load = { name: string; pool?: string; source?: { once?: boolean }; target?: Target };

export const onceJobsOf = ({ jobs }: Workflow): OnceJob[] =>
  (jobs as Load[]).flatMap(({ name, pool = "default", source, target }) =>
    source?.once && target ? [{ ...target, name, pool }] : [],
  );

const TARGET_KEYS = { connection: "Connection", table: "Table", pool: "Pool" } as const;
const isTemplate = (text: string) => /[$#][{[]/.test(text);

const COLUMNS: Column<LoadedFile>[] = [
  {
    title: "File",
    variant: "wraps",
    cell: ({ path, sheet }) => (
      <>
        {path} {sheet && <Tag>{sheet}</Tag>}
      </>
    ),
  },
  { title: "Size", width: 100, variant: "end", cell: ({ run, size }) => run && formatBytes(size) },
  { title: "By", width: "20%", variant: "minor", cell: ({ loaded_by }) => loaded_by },
  {
    title: "Run",
    width: 100,
    cell: ({ run }) => (run ? <RunLink id={run} /> : <Tag>skipped</Tag>),
  },
  timeColumn("Loaded", ({ loaded_at }) => loaded_at),
];

export function LoadedFiles({ jobs }: { jobs: OnceJob[] }) {
  const [name, setName] = useParam("job");
  const job = jobs.find((each) => each.name === name) ?? jobs[0];
  if (!job) return null;
  const choice = jobs.length > 1 && (
    <select aria-label="Job" value={job.name} onChange={({ target }) => setName(target.value)}>
      {jobs.map((each) => (
        <option key={each.name}>{each.name}</option>
      ))}
    </select>
  );
  return <OfJob key={JSON.stringify(job)} job={job} choice={choice} />;
}

/** A target that is a template is known only in a run, so the user says which is meant. */
function OfJob({ job, choice }: { job: OnceJob; choice: ReactNode }) {
  const unknown = (["connection", "table", "pool"] as const).filter((key) => isTemplate(job[key]));
  const [target, setTarget] = useState<Target | undefined>(unknown.length ? undefined : job);
  if (target) {
    const other = unknown.length > 0 && (
      <Button onClick={() => setTarget(undefined)}>Another table</Button>
    );
    return (
      <FileTable {...target}>
        {choice}
        {other}
      </FileTable>
    );
  }
  function show(typed: FormData) {
    setTarget({ ...job, ...Object.fromEntries(typed) });
  }
  return (
    <form className="stack padded which-table" action={show}>
      {choice}
      <p>The target of {job.name} is worked out in each run. Which one do you mean?</p>
      {unknown.map((key) => (
        <label key={key} className="field">
          {TARGET_KEYS[key]}
          <input name={key} required placeholder={job[key]} />
        </label>
      ))}
      <Button type="submit" kind="primary">
        List its files
      </Button>
    </form>
  );
}

function FileTable({ connection, table, pool, children }: Target & { children: ReactNode }) {
  const api = useApi();
  const { search, box, nothing } = useSearch("Search by path");
  const list = useList("/loaded-files", { query: { connection, table, pool, search } });
  const [forgetting, setForgetting] = useState<LoadedFile | "all">();
  const [skipping, setSkipping] = useState<string>();
  const change = (action: "forget" | "skip", which: { paths: string[] } | { all: true }) =>
    api.POST(`/loaded-files/${action}` as "/loaded-files/forget", {
      params: { query: { pool } },
      body: { connection, table, ...which },
    });
  const forget = actionsColumn((file: LoadedFile) => (
    <Button
      kind="quiet"
      icon={Undo2}
      label={`Forget ${file.path}`}
      onClick={() => setForgetting(file)}
    />
  ));
  const isAll = forgetting === "all";
  return (
    <>
      <div className="toolbar">
        {children}
        {box}
        <span className="muted clip grow">
          In {table} on {connection}
        </span>
        <Button icon={SkipForward} onClick={() => setSkipping("")}>
          Skip a file
        </Button>
        {!search && Boolean(list.items?.length) && (
          <Button icon={Undo2} onClick={() => setForgetting("all")}>
            Forget all
          </Button>
        )}
      </div>
      <Table
        label="Loaded files"
        list={list}
        columns={[...COLUMNS, forget]}
        rowKey={({ path, sheet }) => JSON.stringify([path, sheet])}
        empty={
          nothing ?? (
            <EmptyState icon={FileCheck} title="No loaded files">
              The next run loads every file that it finds.
            </EmptyState>
          )
        }
      />
      {forgetting && (
        <ConfirmDialog
          title={isAll ? `Forget all the files of ${table}?` : `Forget ${forgetting.path}?`}
          verb="Forget"
          danger
          action={() => change("forget", isAll ? { all: true } : { paths: [forgetting.path] })}
          onClose={() => setForgetting(undefined)}
        >
          <p>
            The next run loads {isAll ? "them" : "it"} again. No rows are deleted from {table}, so a
            job that appends will add them a second time unless you delete them first.
          </p>
        </ConfirmDialog>
      )}
      {skipping !== undefined && (
        <ConfirmDialog
          title="Skip a file"
          verb="Skip"
          disabled={!skipping}
          action={() => change("skip", { paths: [skipping] })}
          onClose={() => setSkipping(undefined)}
        >
          <TextField
            label="Path"
            hint="Its whole path. It counts as loaded, as the next run finds it."
            value={skipping}
            onChange={setSkipping}
          />
        </ConfirmDialog>
      )}
    </>
  );
}
