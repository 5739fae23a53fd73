/** The project's files that a run's script jobs start in: a list, and the one that is chosen. */
import { useQuery } from "@tanstack/react-query";
import { FileCode, FileQuestion } from "lucide-react";
import { useMemo } from "react";
import type { Schemas } from "../../api/client";
import { useGet } from "../../api/queries";
import { useApi } from "../../api/workspace";
import { setParams, useParam } from "../../browser/searchParams";
import { CodeEditor } from "../../editor/code/CodeEditor";
import { formatBytes, pluralize } from "../../format/text";
import { DownloadButton } from "../../ui/DownloadButton";
import { EmptyState, Pending } from "../../ui/EmptyState";
import { type Column, Table } from "../../ui/Table";
import { Tag } from "../../ui/Tag";
import { useSearch } from "../../ui/useSearch";
import { decodeText, LARGEST_SHOWN, languageOf, searchFiles } from "./snapshotFiles";

type SnapshotFile = Schemas["SnapshotFileView"];

const FILE = "/snapshots/{snapshot}/files/{path}";
const COLUMNS: Column<SnapshotFile>[] = [
  {
    title: "Path",
    variant: "wraps",
    cell: ({ path }) => (
      <button type="button" className="mono" onClick={() => setParams({ file: path })}>
        {path}
      </button>
    ),
  },
  { title: "Size", width: 96, variant: "end", cell: ({ size }) => formatBytes(size) },
];

export default function Snapshot({ snapshot }: { snapshot: string }) {
  const api = useApi();
  const params = { path: { snapshot } };
  const { data, error } = useGet("/snapshots/{snapshot}", params, { staleTime: "static" });
  const { search, box, nothing } = useSearch("Search files");
  const [chosen] = useParam("file");
  const items = useMemo(() => data && searchFiles(data.files, search), [data, search]);
  if (!data || !items) return <Pending error={error} />;
  const file = data.files.find(({ path }) => path === chosen);
  return (
    <div className="snapshot">
      <section aria-label="Files of the project">
        <div className="toolbar">
          {box}
          <span className="muted grow" role="status">
            {search && `${items.length.toLocaleString("en")} of `}
            {pluralize(data.files.length, "file")}
          </span>
          <DownloadButton
            name={`${snapshot}.tar`}
            label="Download all files"
            request={() => api.GET("/snapshots/{snapshot}/archive", { params, parseAs: "blob" })}
          />
        </div>
        <Table
          key={search}
          label="Files"
          list={{ items }}
          columns={COLUMNS}
          rowKey={({ path }) => path}
          current={(each) => each === file}
          empty={nothing}
        />
      </section>
      {file ? (
        <FileView key={file.path} snapshot={snapshot} file={file} />
      ) : (
        <EmptyState icon={FileCode} title={chosen ? `This run has no ${chosen}` : "Choose a file"}>
          These are the project's files as this run has them.
        </EmptyState>
      )}
    </div>
  );
}

function FileView({ snapshot, file }: { snapshot: string; file: SnapshotFile }) {
  const api = useApi();
  const { path, size, sha256, executable } = file;
  const params = { path: { snapshot, path } };
  const isLarge = size > LARGEST_SHOWN;
  const { data: text, error } = useQuery({
    queryKey: ["content", sha256],
    async queryFn({ signal }) {
      const { data } = await api.GET(FILE, { params, parseAs: "arrayBuffer", signal });
      return data ? decodeText(data) : "";
    },
    enabled: !isLarge,
    staleTime: "static",
    gcTime: 5000,
  });
  return (
    <section aria-label="File">
      <div className="toolbar">
        <h2 className="mono clip">{path}</h2>
        {executable && <Tag>executable</Tag>}
        <span className="grow" />
        <DownloadButton name={path} request={() => api.GET(FILE, { params, parseAs: "blob" })}>
          Download
        </DownloadButton>
      </div>
      {isLarge || text === null ? (
        <EmptyState icon={FileQuestion} title={isLarge ? "Too large to show" : "Not UTF-8 text"}>
          Download it to see its {formatBytes(size)}.
        </EmptyState>
      ) : text === undefined ? (
        <Pending error={error} />
      ) : (
        <CodeEditor label={path} value={text} language={languageOf(path)} size="full" />
      )}
    </section>
  );
}
