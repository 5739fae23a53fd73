import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { useApi } from "../api/workspace";
import { formatBytes, pluralize } from "../format/text";
import { DownloadButton } from "../ui/DownloadButton";
import { actionsColumn, type Column, Table } from "../ui/Table";
import type { LogAddress } from "./useLog";
import "./output.css";

const PATH = "/runs/{run}/jobs/{job}/artifacts";

/** The files that an attempt kept. */
export function JobArtifacts({ run, job, attempt, item }: Omit<LogAddress, "stream">) {
  const api = useApi();
  const params = { path: { run, job }, query: { attempt, item } };
  const list = useList(PATH, params);
  const one = (path: string) =>
    api.GET(`${PATH}/{path}`, { params: { ...params, path: { run, job, path } }, parseAs: "blob" });
  const columns: Column<Schemas["Artifact"]>[] = [
    { title: "Path", variant: "wraps", cell: ({ path }) => <span className="mono">{path}</span> },
    { title: "Size", width: 100, variant: "end", cell: ({ size }) => formatBytes(size) },
    actionsColumn(({ path }) => (
      <DownloadButton name={path} label={`Download ${path}`} request={() => one(path)} />
    )),
  ];
  return (
    <div className="output artifacts">
      <div className="output-bar">
        <span className="muted grow">
          {list.more && "More than "}
          {list.items && pluralize(list.items.length, "file")}
        </span>
        <DownloadButton
          name={`${job}.zip`}
          request={() => api.GET(`${PATH}.zip`, { params, parseAs: "blob" })}
        >
          Download all
        </DownloadButton>
      </div>
      <Table
        label="Artifacts"
        list={list}
        columns={columns}
        rowKey={({ path }) => path}
        empty={null}
      />
    </div>
  );
}
