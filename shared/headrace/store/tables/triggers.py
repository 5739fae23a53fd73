"""What starts runs by itself, and the record of each time that it did or did not."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON

from headrace.store.tables.columns import NOW, Time, among, metadata, part_of, required, serial

schedules = Table(
    "schedules",
    metadata,
    part_of("definition", key=True),
    Column("name", Text, primary_key=True),
    required("rule", Text),  # what its times follow from: while it stays the same, so does `since`
    required("words", Text),
    required("since", Time),  # every fire up to this time has been dealt with
    Column("due_at", Time),
    Column("next_run_at", Time),  # later than `due_at` if that fire falls on a holiday
    Column("error", Text),
)
Index("schedules_due", schedules.c.due_at, postgresql_where=schedules.c.due_at.is_not(None))

# Times in which no scheduler was at work.
outages = Table(
    "outages", metadata, Column("since", Time, primary_key=True), required("until", Time)
)

switches = Table(
    "switches",
    metadata,
    serial(),
    part_of("definition"),
    required("started", Boolean),
    required("by", Text),
    required("at", Time, NOW),
    Index("switches_by_workflow", "definition_id", "id"),
)

events = Table(
    "events",
    metadata,
    serial(),
    part_of("workspace"),
    required("digest", Text),  # of its source and id
    required("event_id", Text),
    required("source", Text),
    required("type", Text),
    required("envelope", JSON),
    required("body", LargeBinary),
    required("state", Text),
    Column("reason", Text),
    required("received_at", Time, NOW),
    UniqueConstraint("workspace_id", "digest"),
    Index("events_by_age", "received_at"),
    Index("events_by_workspace", "workspace_id", "id"),
    Index("events_by_state", "workspace_id", "state", "id"),
)

ticks = Table(
    "ticks",
    metadata,
    serial(),
    required("definition_id", BigInteger),
    required("cause_key", Text),
    required("cause", Text),
    required("trigger", Text),
    required("plan_time", Time),
    Column("run_id", Uuid),
    Column("reason", Text),
    required("at", Time, NOW),
    UniqueConstraint("cause_key", "definition_id"),
    Index("ticks_by_workflow", "definition_id", "plan_time", "id"),
)
tick_took_event = among(ticks.c.cause, "event") & ticks.c.run_id.is_not(None)
Index("ticks_of_taken_events", ticks.c.at, postgresql_where=tick_took_event)
Index("ticks_of_the_rest", ticks.c.at, postgresql_where=~tick_took_event)

backfills = Table(
    "backfills",
    metadata,
    serial(),
    part_of("definition"),
    required("first", Time),
    required("last", Time),
    required("max_active_runs", Integer),
    required("created_by", Text),
    required("created_at", Time, NOW),
    Column("cancelled_at", Time),
    Column("downstream", ARRAY(Text)),  # the dependants that it takes along
    Index("backfills_by_workflow", "definition_id", "id"),
)

# Events with no id of their own that have started runs, until the broker is known to have the ack.
unacked_events = Table(
    "unacked_events",
    metadata,
    Column("event_id", Text, primary_key=True),
    required("content", Text),  # a digest of the message
    required("channel", Uuid),  # which owes the ack
    required("taken_at", Time, NOW),
    Index("unacked_events_by_content", "content"),
)
