/** The first rows that a job would load, and their columns to map. */

import { useMutation } from "@tanstack/react-query";
import { Columns3, Eye, X } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { parseExactJson } from "../../api/exactJson";
import { useApi } from "../../api/workspace";
import { useParam } from "../../browser/searchParams";
import { pluralize } from "../../format/text";
import { ResultTable } from "../../output/ResultTable";
import { Button } from "../../ui/Button";
import { Pending } from "../../ui/EmptyState";
import { Tag } from "../../ui/Tag";
import { missingMark } from "../model/ends";
import { kindOfEnd } from "../model/loads";
import { jobShape } from "../model/shapes";
import { statedZone } from "../model/timeZones";
import {
  asTexts,
  at,
  type Fields,
  fields,
  fieldsOf,
  isTrue,
  listOf,
  type Path,
  put,
  textOf,
  toJson,
} from "../model/value";
import type { EditorState } from "../state/useEditor";

export type Sample = ReturnType<typeof useSample>;

export function useSample({ schema, value }: EditorState, index: number) {
  const api = useApi();
  const [run] = useParam("run");
  /** A later run takes its place under the graph. */
  const [shownOver, setShownOver] = useState<string>();
  const job = fieldsOf(at(value, "jobs", index));
  const keys = schema.sampled[textOf(job.get("type"))];
  const name = textOf(job.get("name"));
  const params = [...fieldsOf(value.get("params"))].filter(
    ([, each]) => !isTrue(at(each, "masked")),
  );
  const source = new Map([...job].filter(([key]) => keys?.includes(key))).set(
    "params",
    new Map(params),
  );
  const zone = statedZone(value);
  if (zone) source.set("timezone", zone);
  const shape = jobShape(schema, job);
  const hasTables = kindOfEnd(shape, job, "source") === "tables";
  function read(source: Fields) {
    const pool = textOf(job.get("pool"));
    const query = { pool: pool && !pool.includes("{") ? pool : undefined };
    const body = asTexts(source) as Schemas["SampleRequest"];
    return parseExactJson<Schemas["Table"]>(
      api.POST("/sample", { params: { query }, body, parseAs: "text" }),
    );
  }
  const request = useMutation({
    mutationFn: ({ source }: { name: string; source: Fields; hasTables: boolean }) => read(source),
  });
  /** The sample of `tables` is their names. This is the rows of one of them. */
  const opened = useMutation({
    mutationFn({ source, table }: { source: Fields; table: string }) {
      const connection = at(source, "source", "connection") ?? null;
      return read(put(source, ["source"], fields({ connection, table })));
    },
  });
  const requested = request.variables?.name === name ? request.variables : undefined;
  const shown = opened.variables ? opened : request;
  const table = requested && shown.data;
  const listed = requested?.hasTables ? request.data?.rows : undefined;
  const isStale = !!requested && toJson(requested.source) !== toJson(source);
  const columns = table && !isStale && (!listed || opened.data) ? table.columns : [];
  return {
    keys,
    table,
    isStale,
    hasTables,
    tables: listed?.map(([each]) => String(each)),
    openTable: opened.variables?.table ?? "",
    open: (table: string) =>
      table && requested ? opened.mutate({ source: requested.source, table }) : opened.reset(),
    isReady: !missingMark(shape.properties?.source, job.get("source")),
    error: shown.error,
    isPending: request.isPending,
    isShown: !!requested && shownOver === run,
    columns: columns.map(({ name, type }) => ({ name, description: type })),
    read() {
      setShownOver(run);
      opened.reset();
      request.mutate({ name, source, hasTables });
    },
    close: () => setShownOver(undefined),
  };
}

export function SampleButtons({
  sample,
  editor,
  path,
}: {
  sample: Sample;
  editor: EditorState;
  path: Path;
}) {
  const mapped = listOf(at(editor.value, ...path, "columns"));
  const taken = new Set(mapped.map((each) => textOf(at(each, "from") ?? each)));
  const missing = sample.columns.map(({ name }) => name).filter((name) => !taken.has(name));
  function mapAll() {
    editor.change((workflow) => put(workflow, [...path, "columns"], [...mapped, ...missing]));
    setTimeout(() =>
      document.querySelector("[data-key=columns]")?.scrollIntoView({ block: "start" }),
    );
  }
  return (
    <div className="row">
      <Button icon={Eye} busy={sample.isPending} disabled={!sample.isReady} onClick={sample.read}>
        Preview data
      </Button>
      {missing.length > 0 && !sample.hasTables && (
        <Button icon={Columns3} onClick={mapAll}>
          {mapped.length ? "Map the other columns" : "Map the columns"}
        </Button>
      )}
    </div>
  );
}

export function SampleView({ sample }: { sample: Sample }) {
  const { tables } = sample;
  return (
    <section className="trial nokey" aria-label="Data preview">
      <header className="row">
        <h2>{tables ? "The tables that match" : "The first rows of the source"}</h2>
        {tables && (
          <select
            aria-label="Table to preview"
            value={sample.openTable}
            onChange={({ target }) => sample.open(target.value)}
          >
            <option value="">List the {pluralize(tables.length, "table")}</option>
            {tables.map((table) => (
              // Such a name would be read as a template.
              <option key={table} value={table} disabled={/[$#][{[]/.test(table)}>
                Rows of {table}
              </option>
            ))}
          </select>
        )}
        {sample.isStale && <Tag tone="warn">It has changed since: preview it again</Tag>}
        <span className="grow" />
        <Button kind="quiet" icon={X} label="Close the preview" onClick={sample.close} />
      </header>
      {sample.table ? (
        <ResultTable key={sample.openTable} table={sample.table} />
      ) : (
        <Pending error={sample.error} />
      )}
    </section>
  );
}
