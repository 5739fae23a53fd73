/** How far a workflow's incremental jobs have read each source, and the way to change that. */
import { Bookmark, Pencil, Undo2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../api/client";
import { useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { Empty } from "../ui/Empty";
import { Field } from "../ui/Field";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";

type Watermark = Schemas["Watermark"];

const ROUTE = "/workflows/{name}/watermarks/{job}";

const COLUMNS: Column<Watermark>[] = [
  {
    title: "Job",
    width: "20%",
    cell: ({ job, item }) => (
      <>
        <strong>{job}</strong> <span className="muted">{item !== null && asText(item)}</span>
      </>
    ),
  },
  {
    title: "Reads",
    look: "wraps",
    cell: ({ reads }) => reads ?? <span className="muted">What its next run reads</span>,
  },
  {
    title: "Value",
    look: "wraps",
    cell: ({ value, outdated }) => (
      <>
        {asText(value)} {outdated && <span className="tag">outdated</span>}
      </>
    ),
  },
  { title: "By", look: "minor", cell: ({ updated_by }) => updated_by },
  { title: "Moved", width: 100, look: "end minor", cell: (mark) => <Time at={mark.updated_at} /> },
];

function asText(value: unknown) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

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
            setValue(asText(mark.value));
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
          <Empty icon={Bookmark} title="No watermarks">
            An incremental job's success makes one for the source that it has read.
          </Empty>
        }
      />
      {setting && (
        <Confirm
          title={`Set the watermark of ${setting.job}`}
          verb="Set"
          disabled={!value}
          action={() => api.PUT(ROUTE, { params: params(setting), body: { value } })}
          onClose={() => setSetting(undefined)}
        >
          <Field label="Value" hint="The next run of this source reads from here on.">
            <input value={value} onChange={(event) => setValue(event.target.value)} />
          </Field>
        </Confirm>
      )}
      {resetting && (
        <Confirm
          title={`Reset the watermark of ${resetting.job}?`}
          verb="Reset"
          action={() => api.DELETE(ROUTE, { params: params(resetting) })}
          onClose={() => setResetting(undefined)}
        >
          <p>The next run of this source reads it from the start.</p>
        </Confirm>
      )}
    </>
  );
}
