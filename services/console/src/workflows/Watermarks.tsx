/** How far a workflow's incremental jobs have read each source, and the way to change that. */
import { Bookmark, Pencil, Undo2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { displayText } from "../format/text";
import { Button } from "../ui/Button";
import { ConfirmDialog } from "../ui/ConfirmDialog";
import { EmptyState } from "../ui/EmptyState";
import { TextField } from "../ui/Field";
import { type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";

type Watermark = Schemas["Watermark"];

const ROUTE = "/workflows/{name}/watermarks/{job}";

const COLUMNS: Column<Watermark>[] = [
  {
    title: "Job",
    width: "20%",
    cell: ({ job, item }) => (
      <>
        <strong>{job}</strong> <span className="muted">{item !== null && displayText(item)}</span>
      </>
    ),
  },
  {
    title: "Reads",
    variant: "wraps",
    cell: ({ reads }) => reads ?? <span className="muted">What its next run reads</span>,
  },
  {
    title: "Value",
    variant: "wraps",
    cell: ({ value, outdated }) => (
      <>
        {displayText(value)} {outdated && <Tag>outdated</Tag>}
      </>
    ),
  },
  { title: "By", variant: "minor", cell: ({ updated_by }) => updated_by },
  {
    title: "Moved",
    width: 100,
    variant: "end minor",
    cell: (mark) => <Time at={mark.updated_at} />,
  },
];

export function Watermarks({ name }: { name: string }) {
  const api = useApi();
  const list = useList("/workflows/{name}/watermarks", { path: { name } }, { live: true });
  const [setting, setSetting] = useState<Watermark>();
  const [resetting, setResetting] = useState<Watermark>();
  const [value, setValue] = useState("");
  const params = ({ job, id }: Watermark) => ({ path: { name, job }, query: { id } });
  const actions: Column<Watermark> = {
    title: "Change",
    width: 96,
    cell: (mark) => (
      <>
        <Button
          kind="quiet"
          icon={Pencil}
          label={`Set the watermark of ${mark.job}`}
          onClick={() => {
            setValue(displayText(mark.value));
            setSetting(mark);
          }}
        />
        <Button
          kind="quiet"
          icon={Undo2}
          label={`Reset the watermark of ${mark.job}`}
          onClick={() => setResetting(mark)}
        />
      </>
    ),
  };
  return (
    <>
      <Table
        label="Watermarks"
        list={list}
        columns={useCan("operator") ? [...COLUMNS, actions] : COLUMNS}
        rowKey={({ id }) => id}
        empty={
          <EmptyState icon={Bookmark} title="No watermarks">
            An incremental job's success makes one for the source that it has read.
          </EmptyState>
        }
      />
      {setting && (
        <ConfirmDialog
          title={`Set the watermark of ${setting.job}`}
          verb="Set"
          disabled={!value}
          action={() => api.PUT(ROUTE, { params: params(setting), body: { value } })}
          onClose={() => setSetting(undefined)}
        >
          <TextField
            label="Value"
            hint="The next run of this source reads from here on."
            value={value}
            onChange={setValue}
          />
        </ConfirmDialog>
      )}
      {resetting && (
        <ConfirmDialog
          title={`Reset the watermark of ${resetting.job}?`}
          verb="Reset"
          action={() => api.DELETE(ROUTE, { params: params(resetting) })}
          onClose={() => setResetting(undefined)}
        >
          <p>The next run of this source reads it from the start.</p>
        </ConfirmDialog>
      )}
    </>
  );
}
