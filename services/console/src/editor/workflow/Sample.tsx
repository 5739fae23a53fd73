/** The first rows that a job would load, and their columns to map. */

import { useMutation } from "@tanstack/react-query";
import { Columns3, Eye, X } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { parseExactJson } from "../../api/exactJson";
import { useApi } from "../../api/workspace";
import { useParam } from "../../browser/searchParams";
import { ResultTable } from "../../output/ResultTable";
import { Button } from "../../ui/Button";
import { Pending } from "../../ui/EmptyState";
import { Tag } from "../../ui/Tag";
import { statedZone } from "../model/timeZones";
import {
  asTexts,
  at,
  type Fields,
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
  const request = useMutation({
    mutationFn(requested: { name: string; source: Fields }) {
      const pool = textOf(job.get("pool"));
      const query = { pool: pool && !pool.includes("{") ? pool : undefined };
      const body = asTexts(requested.source) as Schemas["SampleRequest"];
      return parseExactJson<Schemas["Table"]>(
        api.POST("/sample", { params: { query }, body, parseAs: "text" }),
      );
    },
  });
  const requested = request.variables?.name === name ? request.variables : undefined;
  const table = requested && request.data;
  const isStale = !!requested && toJson(requested.source) !== toJson(source);
  const columns = table && !isStale ? table.columns : [];
  return {
    keys,
    table,
    isStale,
    error: request.error,
    isPending: request.isPending,
    isShown: !!requested && shownOver === run,
    columns: columns.map(({ name, type }) => ({ name, description: type })),
    read() {
      setShownOver(run);
      request.mutate({ name, source });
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
      <Button icon={Eye} busy={sample.isPending} onClick={sample.read}>
        Preview data
      </Button>
      {missing.length > 0 && (
        <Button icon={Columns3} onClick={mapAll}>
          {mapped.length ? "Map the other columns" : "Map the columns"}
        </Button>
      )}
    </div>
  );
}

export function SampleView({ sample }: { sample: Sample }) {
  return (
    <section className="trial nokey" aria-label="Data preview">
      <header className="row">
        <h2>The first rows of the source</h2>
        {sample.isStale && <Tag tone="warn">It has changed since: preview it again</Tag>}
        <span className="grow" />
        <Button kind="quiet" icon={X} label="Close the preview" onClick={sample.close} />
      </header>
      {sample.table ? <ResultTable table={sample.table} /> : <Pending error={sample.error} />}
    </section>
  );
}
