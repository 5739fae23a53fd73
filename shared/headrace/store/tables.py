"""The tables. `migrations/` builds them, and a test holds the two together."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Interval,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    literal_column,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB

from headrace.runs.states import State

metadata = MetaData()
Time = DateTime(timezone=True)
NOW = func.clock_timestamp(type_=Time)


def among(column: ColumnElement[Any], *values: str) -> ColumnElement[bool]:
    """A test against constants, written into the SQL so that a partial index can serve it."""
    return column.in_([literal_column(f"'{value}'") for value in values])


def required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default)


def serial() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def part_of(owner: str, *, key: bool = False) -> Column[Any]:
    reference = ForeignKey(f"{owner}s.id", ondelete="CASCADE")
    return Column(f"{owner}_id", reference, nullable=False, primary_key=key)


installation = Table(
    "installation",
    metadata,
    Column("id", Boolean, primary_key=True, server_default="true"),
    Column("key_fingerprint", Text),
    # Probes sent the way that reports go have arrived without a gap between these two times.
    Column("probed_since", Time),
    Column("probed_at", Time),
)

workspaces = Table(
    "workspaces",
    metadata,
    serial(),
    Column("name", Text, nullable=False, unique=True),
    required("created_at", Time, NOW),
)

secrets = Table(
    "secrets",
    metadata,
    part_of("workspace", key=True),
    Column("name", Text, primary_key=True),
    required("sealed", LargeBinary),
    required("updated_at", Time, NOW),
)

# A deleted definition has neither a version nor a draft. Its row stays for its runs' sake.
definitions = Table(
    "definitions",
    metadata,
    serial(),
    part_of("workspace"),
    required("kind", Text),
    required("name", Text),
    Column("version_id", BigInteger),
    Column("draft_id", BigInteger),
    required("revision", Integer, "0"),
    required("creator", Text),
    Column("source", Text),
    required("summary", JSONB, "{}"),
    required("mentions", ARRAY(Text), "{}"),
    Column("max_active_runs", Integer),
    required("updated_at", Time, NOW),
    UniqueConstraint("workspace_id", "kind", "name"),
)

# Rows never change, so they can be cached by id. A draft has no number.
versions = Table(
    "versions",
    metadata,
    serial(),
    part_of("definition"),
    Column("number", Integer),
    Column("based_on", BigInteger),
    required("body", JSON),
    Column("note", Text),
    required("created_by", Text),
    required("created_at", Time, NOW),
    UniqueConstraint("definition_id", "number"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Uuid, primary_key=True),
    # No foreign keys: each new run would lock the same three rows.
    required("workspace_id", BigInteger),
    required("definition_id", BigInteger),
    required("version_id", BigInteger),
    required("workflow", Text),
    Column("version", Integer),
    required("pins", JSON),
    required("input", JSON),
    required("params", JSON),
    required("plan_time", Time),
    required("cause", Text),
    Column("cause_key", Text),
    Column("request_digest", Text),
    Column("parent_run_id", Uuid),
    Column("parent_attempt_id", BigInteger),
    required("depth", SmallInteger),
    required("state", Text, State.WAITING.value),
    Column("reason", Text),
    required("revision", Integer, "0"),
    required("created_by", Text),
    required("created_at", Time, NOW),
    Column("started_at", Time),
    Column("ended_at", Time),
)
run_is_waiting = among(runs.c.state, State.WAITING)
run_is_active = among(runs.c.state, State.RUNNING, State.CANCELLING)
Index("runs_by_workspace", runs.c.workspace_id, runs.c.id)
Index("runs_by_state", runs.c.workspace_id, runs.c.state, runs.c.id)
Index("runs_by_workflow", runs.c.definition_id, runs.c.id)
Index("runs_waiting", runs.c.definition_id, runs.c.id, postgresql_where=run_is_waiting)
Index("runs_active", runs.c.definition_id, postgresql_where=run_is_active)
Index(
    "runs_by_cause",
    runs.c.definition_id,
    runs.c.cause_key,
    unique=True,
    postgresql_where=runs.c.cause_key.is_not(None),
)

# The columns of `runs.run.Record`. A job to which nothing has happened yet has no row.
jobs = Table(
    "jobs",
    metadata,
    part_of("run", key=True),
    Column("job", Text, primary_key=True),
    Column("item", Integer, primary_key=True),
    required("state", Text),
    Column("reason", Text),
    required("ready", Boolean),
    required("attempts", Integer),
    required("tries", Integer),
    required("pool", Text),
    Column("blocked_by", Text),
    Column("mark", Text),
    Column("items", Integer),
    Column("value", JSON),
    required("outside", Boolean),
    required("revision", Integer),  # the run's, when this row last changed
    Index("jobs_by_revision", "run_id", "revision"),
)

attempts = Table(
    "attempts",
    metadata,
    serial(),
    part_of("run"),
    required("job", Text),
    required("item", Integer),
    required("number", Integer),
    required("tries", Integer),
    required("workspace_id", BigInteger),
    required("pool", Text),
    required("type", Text),
    required("priority", SmallInteger),
    Column("timeout", Interval),
    required("state", Text),
    Column("stop", Text),
    Column("stop_at", Time),
    Column("executor", Text),
    Column("handle", LargeBinary),
    Column("parcel", LargeBinary),  # work too large for a message, sealed, until the attempt ends
    Column("child_run_id", Uuid),
    Column("failure", Text),
    Column("error", Text),
    Column("output", JSON),
    Column("late_report", Text),
    Column("due_at", Time),  # its timeout or next poll or, once it has failed, its retry
    required("queued_at", Time, NOW),
    Column("started_at", Time),
    Column("ended_at", Time),
    UniqueConstraint("run_id", "job", "item", "number"),
)
attempt_is_queued = among(attempts.c.state, State.QUEUED)
attempt_is_running = among(attempts.c.state, State.RUNNING)
Index(
    "attempts_queued",
    attempts.c.pool,
    attempts.c.type,
    attempts.c.workspace_id,
    attempts.c.priority.desc(),
    attempts.c.id,
    postgresql_where=attempt_is_queued,
)
Index(
    "attempts_running",
    attempts.c.executor,
    attempts.c.workspace_id,
    postgresql_where=attempt_is_running,
)
Index("attempts_due", attempts.c.due_at, postgresql_where=attempts.c.due_at.is_not(None))

logs = Table(
    "logs",
    metadata,
    part_of("attempt", key=True),
    Column("stream", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    required("data", LargeBinary),
)

results = Table("results", metadata, part_of("attempt", key=True), required("data", LargeBinary))

commands = Table(
    "commands",
    metadata,
    serial(),
    part_of("run"),
    required("body", JSON),
    required("created_at", Time, NOW),
    Column("done_at", Time),
    Column("refusal", Text),
    Index("commands_by_run", "run_id"),
)
command_is_pending = commands.c.done_at.is_(None)
Index("commands_pending", commands.c.run_id, postgresql_where=command_is_pending)

executors = Table(
    "executors",
    metadata,
    Column("id", Text, primary_key=True),
    required("host", Text),
    required("pool", Text),
    required("types", ARRAY(Text)),
    required("slots", Integer),
    required("inbox", Text),
    required("report", BigInteger),
    required("repeated", Boolean, "false"),
    required("draining", Boolean),
    required("gone", Boolean),
    required("started_at", Time, NOW),
    required("seen_at", Time, NOW),
)
