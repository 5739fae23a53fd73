/** What `replicate` jobs keep in their sources, also after their workflows are gone. */
import { DatabaseZap } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { type List, useList } from "../api/queries";
import { useCan } from "../api/workspace";
import { capitalize, formatBytes } from "../format/text";
import { EmptyState } from "../ui/EmptyState";
import type { Tone } from "../ui/Notice";
import { Page } from "../ui/Page";
import { actionsColumn, type Column, Table } from "../ui/Table";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { type SlotAction, SlotDialog, SlotMenu } from "./SlotActions";
import { formatLag, lagsMuch, retainsMuch, type Slot, troubleOf } from "./slotTrouble";
import "./activity.css";

const TONES: Partial<Record<Slot["status"], Tone>> = {
  "in use": "busy",
  lost: "bad",
  dropping: "warn",
  dropped: "warn",
  restored: "warn",
};

export const SlotStatus = ({ slot }: { slot: Slot }) => (
  <Tag tone={slot.error ? "bad" : TONES[slot.status]}>{capitalize(slot.status)}</Tag>
);

function Figure({ text, under, isHigh }: { text: string; under?: string; isHigh: boolean }) {
  return (
    <>
      {isHigh ? <Tag tone="warn">{text}</Tag> : text}
      <div className="muted">{under}</div>
    </>
  );
}

const COLUMNS: Column<Slot>[] = [
  {
    title: "Job",
    width: "26%",
    variant: "wraps",
    cell: ({ name, workflow, job, status }) => (
      <>
        {status === "dropping" ? ( // its workflow may be gone
          <strong>{workflow}</strong>
        ) : (
          <Link href={`/workflows/${workflow}`}>
            <strong>{workflow}</strong>
          </Link>
        )}{" "}
        {job}
        <div className="muted mono">{name}</div>
      </>
    ),
  },
  {
    title: "State",
    variant: "wraps",
    cell(slot) {
      const notes = new Set([capitalize(slot.reason ?? ""), troubleOf(slot)]);
      return (
        <>
          <SlotStatus slot={slot} /> From {slot.connection} to {slot.target}
          {[...notes].filter(Boolean).map((note) => (
            <div key={note} className="muted">
              {note}
            </div>
          ))}
        </>
      );
    },
  },
  {
    title: "Lag",
    width: 130,
    variant: "end",
    cell: (slot) =>
      slot.lag_seconds !== null && (
        <Figure
          text={formatLag(slot.lag_seconds)}
          under={`${formatBytes(slot.lag_bytes ?? 0)} behind`}
          isHigh={lagsMuch(slot)}
        />
      ),
  },
  {
    title: "Retained",
    width: 110,
    variant: "end",
    cell: (slot) =>
      slot.retained_bytes !== null && (
        <Figure
          text={formatBytes(slot.retained_bytes)}
          under={
            slot.max_retained_bytes ? `of ${formatBytes(slot.max_retained_bytes)}` : "no limit"
          }
          isHigh={retainsMuch(slot)}
        />
      ),
  },
  {
    title: "Measured",
    width: 100,
    variant: "end minor",
    cell: ({ measured_at }) => <Time at={measured_at} />,
  },
];

export const useSlots = (workflow?: string) =>
  useList("/replication-slots", { query: { workflow, limit: 1000 } }, { live: true });

export function SlotTable({ list }: { list: List<Slot> }) {
  const [chosen, setChosen] = useState<SlotAction>();
  const actions = actionsColumn((slot: Slot) => <SlotMenu slot={slot} open={setChosen} />);
  return (
    <>
      <Table
        label="Replication slots"
        list={list}
        columns={useCan("operator") ? [...COLUMNS, actions] : COLUMNS}
        rowKey={({ name }) => name}
        empty={
          <EmptyState icon={DatabaseZap} title="No replication slots">
            A sync job in the mode replicate makes one in its source, at its first run.
          </EmptyState>
        }
      />
      {chosen && <SlotDialog {...chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

export default function ReplicationSlotsPage() {
  return (
    <Page title="Replication slots">
      <SlotTable list={useSlots()} />
    </Page>
  );
}
