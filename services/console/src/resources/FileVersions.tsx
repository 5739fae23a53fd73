/** A file's versions, each to download. */
import { Download } from "lucide-react";
import type { Schemas } from "../api/client";
import { download } from "../api/download";
import { useList } from "../api/queries";
import { useApi } from "../api/workspace";
import { formatBytes } from "../format/text";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { type Column, Table, timeColumn } from "../ui/Table";

export type StoredFile = Schemas["FileView"];

export const FILE_COLUMNS: Column<StoredFile>[] = [
  { title: "Version", width: 90, cell: ({ version }) => version },
  { title: "Size", width: 100, variant: "end", cell: ({ size }) => formatBytes(size) },
  { title: "By", width: 160, variant: "minor", cell: (file) => file.created_by },
  timeColumn("Uploaded", (file) => file.created_at),
];

export function DownloadButton({
  file: { name, version },
  label,
}: {
  file: StoredFile;
  label: string;
}) {
  const api = useApi();
  const read = () =>
    api.GET("/files/{name}", { params: { path: { name }, query: { version } }, parseAs: "blob" });
  return (
    <Button
      kind="quiet"
      icon={Download}
      label={label}
      onClick={() => download(name.split("/").at(-1) ?? name, read())}
    />
  );
}

export function FileVersions({ name, onClose }: { name: string; onClose: () => void }) {
  const list = useList("/file-versions/{name}", { path: { name } });
  const columns: Column<StoredFile>[] = [
    ...FILE_COLUMNS,
    { title: "SHA-256", cell: ({ sha256 }) => <code title={sha256}>{sha256.slice(0, 16)}</code> },
    {
      title: "Download",
      hideTitle: true,
      width: 60,
      cell: (file) => <DownloadButton file={file} label={`Download version ${file.version}`} />,
    },
  ];
  return (
    <Dialog wide title={name} onClose={onClose}>
      <div className="card">
        <Table
          label="Versions"
          list={list}
          columns={columns}
          rowKey={({ version }) => version}
          empty={null}
        />
      </div>
    </Dialog>
  );
}
