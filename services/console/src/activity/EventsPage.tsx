import { Radio } from "lucide-react";
import { Link } from "wouter";
import { body, type Schemas } from "../api/client";
import { useAction, useGet, useList } from "../api/queries";
import { useApi, useCan } from "../api/workspace";
import { useParam } from "../browser/searchParams";
import { toast } from "../browser/toast";
import { RunLink } from "../runs/Reason";
import { DescriptionList } from "../ui/DescriptionList";
import { Dialog } from "../ui/Dialog";
import { EmptyState } from "../ui/EmptyState";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { useSearch } from "../ui/useSearch";

type Event = Schemas["EventView"];

const STATES = {
  all: "All",
  started: "Started a run",
  unmatched: "Unmatched",
  rejected: "Rejected",
};
const TONES = { started: "good", unmatched: "plain", rejected: "bad" } as const;

const stateOf = ({ state }: Event) => <Tag tone={TONES[state]}>{state}</Tag>;
const outcomeOf = ({ runs, reason }: Event) =>
  runs.length ? (
    <span className="row wrap">
      {runs.map((id) => (
        <RunLink key={id} id={id} />
      ))}
    </span>
  ) : (
    reason
  );

export default function EventsPage() {
  const [state, setState] = useParam<keyof typeof STATES>("state", "all");
  const { search, box, nothing } = useSearch("Type, source or id");
  const [open, setOpen] = useParam("event");
  const list = useList(
    "/events",
    { query: { state: state === "all" ? undefined : state, search } },
    { live: true },
  );
  const href = ({ id }: Event) =>
    `/events?${new URLSearchParams({ state, ...(search && { search }), event: String(id) })}`;
  const columns: Column<Event>[] = [
    { title: "State", width: 120, cell: stateOf },
    {
      title: "Type",
      width: "22%",
      cell: (event) => (
        <Link href={href(event)}>
          <strong>{event.type || "(none)"}</strong>
        </Link>
      ),
    },
    {
      title: "Source",
      width: "16%",
      variant: "minor",
      cell: ({ source }) => <span className="muted">{source}</span>,
    },
    { title: "What came of it", cell: outcomeOf },
    {
      title: "Received",
      width: 100,
      variant: "end",
      cell: (event) => <Time at={event.received_at} />,
    },
  ];
  const toolbar = (
    <>
      <Tabs label="State" tabs={STATES} value={state} onChange={setState} />
      <span className="grow" />
      {box}
    </>
  );
  const empty = nothing ?? (
    <EmptyState icon={Radio} title={state === "all" ? "No events yet" : "No event fits"}>
      Events come from the exchange <code>headrace.events</code>, from programs and from uploads.
      Each starts the workflows that list its type.
    </EmptyState>
  );
  return (
    <Page title="Events" toolbar={toolbar}>
      <Table
        label="Events"
        list={list}
        columns={columns}
        rowKey={({ id }) => id}
        href={href}
        empty={empty}
      />
      {open && <EventDialog id={Number(open)} onClose={() => setOpen("")} />}
    </Page>
  );
}

function EventDialog({ id, onClose }: { id: number; onClose: () => void }) {
  const api = useApi();
  const path = { event: id };
  // Not read again after a replay, which replaces a rejected event that can now be read.
  const { data: event, error } = useGet(
    "/events/{event}",
    { path },
    { staleTime: "static", gcTime: 0 },
  );
  const replay = useAction(() => body(api.POST("/events/{event}/replay", { params: { path } })), {
    inline: true,
    onDone({ runs, reason, repeated }) {
      if (runs.length && !repeated) toast("The event has started a run");
      else toast(`No new run: ${reason ?? "it has started its workflows already"}`, "failed");
      onClose();
    },
  });
  const submit = { label: "Replay", run: () => replay.mutate(), busy: replay.isPending };
  return (
    <Dialog
      wide
      title={`Event ${id}`}
      submit={useCan("operator") && event ? submit : undefined}
      error={error ?? replay.error}
      onClose={onClose}
    >
      {event && (
        <DescriptionList
          facts={{
            State: stateOf(event),
            "What came of it": outcomeOf(event),
            Type: event.type,
            Source: event.source,
            Id: event.event_id,
            Received: <Time at={event.received_at} exact />,
            Body: <pre>{event.body}</pre>,
          }}
        />
      )}
    </Dialog>
  );
}
