/** The workspace's files: uploaded by a button or by dropping them, downloaded and deleted. */

import { Files, History, Trash2, Upload, X } from "lucide-react";
import { type DragEvent, useRef, useState } from "react";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { formatBytes } from "../format/text";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { SearchBox } from "../ui/Field";
import { Menu } from "../ui/Menu";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table } from "../ui/Table";
import { useSearch } from "../ui/useSearch";
import { DownloadButton, FILE_COLUMNS, FileVersions, type StoredFile } from "./FileVersions";
import { useUploads } from "./useUploads";
import "./files.css";

export default function FilesPage() {
  const [api, canEdit] = [useApi(), useCan("editor")];
  const [typed, setGroup] = useParam("group");
  const group = typed.trim().replace(/\/$/, "");
  const [opened, open] = useParam("file");
  const [deleting, setDeleting] = useState<string>();
  const [isOver, setOver] = useState(false);
  const { search, box, nothing } = useSearch("Search files");
  const list = useList("/files", { query: { group, search } });
  const { uploads, upload } = useUploads();
  const chooser = useRef<HTMLInputElement>(null);

  const take = (files: FileList | null) => void upload([...(files ?? [])], group);
  function dragged(event: DragEvent) {
    if (!canEdit || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  }
  const add = canEdit && (
    <Button kind="primary" icon={Upload} onClick={() => chooser.current?.click()}>
      {group ? `Upload to ${group}` : "Upload"}
    </Button>
  );
  const columns: Column<StoredFile>[] = [
    {
      title: "Name",
      variant: "wraps",
      cell: ({ name }) => (
        <button type="button" onClick={() => open(name)}>
          <strong>{name}</strong>
        </button>
      ),
    },
    ...FILE_COLUMNS,
    actionsColumn(
      (file) => (
        <span className="row">
          <DownloadButton file={file} label={`Download ${file.name}`} />
          <Menu
            label={`Actions for ${file.name}`}
            items={[
              { label: "Versions", icon: History, run: () => open(file.name) },
              canEdit && {
                label: "Delete",
                icon: Trash2,
                danger: true,
                run: () => setDeleting(file.name),
              },
            ]}
          />
        </span>
      ),
      98,
    ),
  ];
  return (
    <Page
      title="Files"
      actions={add}
      toolbar={
        <>
          {box}
          <SearchBox label="Group, by its whole name" value={typed} onChange={setGroup} />
        </>
      }
    >
      <input
        ref={chooser}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          take(target.files);
          target.value = "";
        }}
      />
      <section
        className="drop"
        aria-label="Files"
        data-over={isOver}
        onDragOver={dragged}
        onDragLeave={dragged}
        onDrop={dragged}
      >
        {uploads.map(({ name, size, sent, request }) => (
          <div key={name} className="row upload">
            <strong className="grow clip">{name}</strong>
            <span className="muted">
              {formatBytes(sent)} of {formatBytes(size)}
            </span>
            <progress aria-label={`Upload of ${name}`} value={sent} max={size} />
            <Button
              kind="quiet"
              icon={X}
              label={`Cancel the upload of ${name}`}
              onClick={() => request.abort()}
            />
          </div>
        ))}
        <Table
          label="Files"
          list={list}
          columns={columns}
          rowKey={({ name }) => name}
          empty={
            nothing ?? (
              <EmptyState
                icon={Files}
                title={group ? `No files in ${group}` : "No files yet"}
                action={add}
              >
                Drop spreadsheets, jars or scripts here for jobs to use. One with a name that exists
                becomes its next version.
              </EmptyState>
            )
          }
        />
      </section>
      {opened && <FileVersions name={opened} onClose={() => open("")} />}
      {deleting && (
        <ConfirmDialog
          title={`Delete ${deleting}?`}
          verb="Delete"
          done="Deleted"
          danger
          action={() => api.DELETE("/files/{name}", { params: { path: { name: deleting } } })}
          onClose={() => setDeleting(undefined)}
        >
          <p>All of its versions go. Jobs that name it will fail.</p>
        </ConfirmDialog>
      )}
    </Page>
  );
}
