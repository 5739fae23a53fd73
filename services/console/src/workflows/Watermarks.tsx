/** How far a workflow's incremental jobs have read each source, and the way to change that. */
import { Bookmark, Pencil, Undo2 } from "lucide-react";
import { useEffect, useState } from "react";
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
import { useSearch } from "../ui/useSearch";

type Watermark = Schemas["Watermark"];

const ROUTE = "/workflows/{name}/watermarks/{job}";

const nameOf = ({ job, item }: Watermark) =>
  item === null ? job : `${job} for ${displayText(item)}`;
const NAMES = new Intl.Collator("en", { numeric: true });

const COLUMNS: Column<Watermark>[] = [
  {
    title: "Job",
    width: "24%",
    variant: "wraps",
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
  const list = useList(
    "/workflows/{name}/watermarks",
    { path: { name }, query: { limit: 1000 } },
    { live: true },
  );
  // The server has them in the order of a digest, so all are read, and then sorted here.
  useEffect(() => list.more?.(), [list.more]);
  const { search, box, nothing } = useSearch("Search by job or table");
  const items = list.items
    ?.filter((mark) =>
      `${nameOf(mark)} ${mark.reads ?? ""}`.toLowerCase().includes(search.toLowerCase()),
    )
    .sort((one, other) => NAMES.compare(nameOf(one), nameOf(other)));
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
          label={`Set the watermark of ${nameOf(mark)}`}
          onClick={() => {
            setValue(displayText(mark.value));
            setSetting(mark);
          }}
        />
        <Button
          kind="quiet"
          icon={Undo2}
          label={`Reset the watermark of ${nameOf(mark)}`}
          onClick={() => setResetting(mark)}
        />
      </>
    ),
  };
  return (
    <>
      {Boolean(list.items?.length) && <div className="toolbar">{box}</div>}
      <Table
        label="Watermarks"
        list={{ items, error: list.error }}
        columns={useCan("operator") ? [...COLUMNS, actions] : COLUMNS}
        rowKey={({ id }) => id}
        empty={
          (list.items?.length && nothing) || (
            <EmptyState icon={Bookmark} title="No watermarks">
              An incremental job's success makes one for the source that it has read.
            </EmptyState>
          )
        }
      />
      {setting && (
        <ConfirmDialog
          title={`Set the watermark of ${nameOf(setting)}`}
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
          title={`Reset the watermark of ${nameOf(resetting)}?`}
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
