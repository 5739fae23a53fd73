"""Runs, all that belongs to them, and the executors that do their attempts."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Interval,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    literal_column,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB

from headrace.runs.states import Failure, State
from headrace.store.tables.columns import NOW, Time, among, metadata, part_of, required, serial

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
    Column("trigger", Text),
    Column("event", JSON),
    required("backfill_id", BigInteger),  # 0 for none, which thus comes first in `runs_waiting`
    Column("cause_key", Text),
    Column("request_digest", Text),
    Column("parent_run_id", Uuid),
    Column("parent_attempt_id", BigInteger),
    required("depth", SmallInteger),
    required("state", Text, State.WAITING.value),
    Column("reason", Text),
    required("revision", Integer, "0"),
    required("run_as", Text),
    required("created_by", Text),
    required("created_at", Time, NOW),
    Column("started_at", Time),
    Column("ended_at", Time),
    required("has_failed", Boolean, "false"),  # when it last ended, so before a rerun
    Column("result_at", Time),  # when it last succeeded or failed
    Column("idle", Interval),  # since its start, how long it has lain ended or waited for a rerun
    Column("late_due_at", Time),
    Column("late_since", Time),
    Column("reopened_at", Time),  # when it last changed after having ended
    Column("trace", Text),  # the `traceparent` of its cause
    Column("expands_at", Time),  # since when it has waited for its turn in the expansion loop
)
run_is_waiting = among(runs.c.state, State.WAITING)
run_is_backfilled = runs.c.backfill_id > literal_column("0")
# Only such a run stands for its period: not that of a draft, or of some of the jobs.
run_is_whole = runs.c.version.is_not(None) & runs.c.pins.op("->>")(literal_column("'only'")).is_(
    None
)
# A result stands through a rerun, until the next. A continuous run succeeds by starting.
run_has_result = run_is_whole & (
    among(runs.c.state, State.SUCCEEDED, State.FAILED)
    | runs.c.has_failed
    | runs.c.result_at.is_not(None)
    | (among(runs.c.cause, "start") & runs.c.started_at.is_not(None))
)
# Of a workflow's runs with a result, the highest gives its health. A plan time that was still to
# come counts from the run's making, or it would hide the failures until then.
run_rank = (
    func.least(runs.c.plan_time, runs.c.created_at),
    func.coalesce(runs.c.result_at, runs.c.ended_at, runs.c.created_at),
)
run_last_failed = among(runs.c.state, State.FAILED) | (
    runs.c.has_failed & ~among(runs.c.state, State.SUCCEEDED)
)
run_is_active = among(runs.c.state, State.RUNNING, State.CANCELLING)
Index("runs_by_workspace", runs.c.workspace_id, runs.c.id)
Index("runs_by_state", runs.c.workspace_id, runs.c.state, runs.c.id)
Index("runs_by_workflow", runs.c.definition_id, runs.c.id)
Index("runs_by_plan_time", runs.c.definition_id, runs.c.plan_time)
Index("runs_by_rank", runs.c.definition_id, *run_rank, postgresql_where=run_has_result)
Index(
    "runs_failed_by_parent",
    *runs.c["parent_run_id", "definition_id", "id"],
    postgresql_where=runs.c.parent_run_id.is_not(None) & run_last_failed,
)
Index("runs_by_backfill", runs.c.backfill_id, postgresql_where=run_is_backfilled)
Index("runs_ended", runs.c.ended_at, runs.c.id, postgresql_where=runs.c.ended_at.is_not(None))
Index("runs_of_drafts", runs.c.workspace_id, postgresql_where=runs.c.version.is_(None))
Index("runs_late", runs.c.late_due_at, postgresql_where=runs.c.late_due_at.is_not(None))
Index("runs_expanding", runs.c.expands_at, postgresql_where=runs.c.expands_at.is_not(None))
Index(
    "runs_waiting",
    runs.c.definition_id,
    runs.c.backfill_id,
    runs.c.id,
    postgresql_where=run_is_waiting,
)
Index("runs_active", runs.c.definition_id, postgresql_where=run_is_active)
Index(
    "runs_by_cause",
    runs.c.definition_id,
    runs.c.cause_key,
    unique=True,
    postgresql_where=runs.c.cause_key.is_not(None),
)

# What `wait` and backfills still need to know of a plan time whose runs have passed retention.
periods = Table(
    "periods",
    metadata,
    part_of("definition", key=True),
    Column("plan_time", Time, primary_key=True),
    required("run_id", Uuid),  # one that succeeded, if any did
    required("state", Text),
    required("started", Boolean),
)

# The columns of `runs.run.JobRecord`. A job to which nothing has happened yet has no row.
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
    Column("dbt_reruns", Text),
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
    Column("parcel", LargeBinary),  # a large payload: sealed work that does not fit in a message
    Column("child_run_id", Uuid),
    Column("awaits", BigInteger),  # the workflow or container that it waits for
    Column("awaits_plan_time", Time),  # of that workflow
    Column("awaits_job", Text),  # of that run
    Column("awaits_table", BigInteger),  # or the table
    Column("awaits_file", Text),  # or the file
    Column("awaits_watch", BigInteger),  # or its turn at a replication slot
    Column("note", Text),  # what it waits for, in words
    Column("address", JSON),  # where a container's own attempt serves
    Column("served_at", Time),
    Column("container_attempt", BigInteger),  # the one that a query was sent to
    Column("failure", Text),
    Column("error", Text),
    Column("output", JSON),
    Column("late_report", Text),
    Column("due_at", Time),  # its timeout or next poll or, once it has failed, its retry
    required("queued_at", Time, NOW),
    Column("started_at", Time),
    Column("ended_at", Time),
    Column("commit_request", JSON),  # the last one that was allowed, until the attempt ends
    Column("committer", Text),  # the executor that made it
    Column("interruption", JSON),  # the outcome that left open whether it committed
    Column("settle_by", Time),  # until when its database is then asked
    Column("committed", Text),
    Column("question", JSON),  # what an approval asks, and of whom
    Column("decision", JSON),
    Column("connections", ARRAY(Text)),  # those that it is known to use; null until worked out
    Column("line", LargeBinary),  # the same for all that need the same executors and connections
    Column("places", JSONB),  # the limited connections that it may use, and their limits then
    Column("pending_outcome", Text),  # as JSON: one that has arrived, and is still to be recorded
    Column("reporter", Text),  # the executor that it came from
    UniqueConstraint("run_id", "job", "item", "number"),
)
attempt_is_queued = among(attempts.c.state, State.QUEUED)
attempt_is_running = among(attempts.c.state, State.RUNNING)
attempt_awaits_decision = (
    attempt_is_running
    & attempts.c.executor.is_(None)  # for the index `attempts_running`
    & attempts.c.question.is_not(None)
    & attempts.c.decision.is_(None)
)
attempt_is_waiting = among(attempts.c.state, State.WAITING)  # for a place on a connection
attempt_holds_places = (
    attempt_is_running & attempts.c.connections.is_distinct_from(literal_column("'{}'"))
) | (attempt_is_queued & attempts.c.places.is_not(None))
attempt_awaits_period = attempt_is_running & attempts.c.awaits_plan_time.is_not(None)
# Once such an attempt has ended, its work may still be there.
attempt_was_given_up = among(attempts.c.failure, Failure.LOST) | attempts.c.stop.is_not(None)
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
Index(
    "attempts_awaiting",
    attempts.c.awaits,
    postgresql_where=attempt_is_running & attempts.c.awaits.is_not(None),
)
attempt_has_pending_outcome = attempts.c.pending_outcome.is_not(None)
Index(
    "attempts_with_pending_outcome",
    attempts.c.run_id,
    attempts.c.id,
    postgresql_where=attempt_has_pending_outcome,
)
Index("attempts_awaiting_period", attempts.c.run_id, postgresql_where=attempt_awaits_period)
Index(
    "attempts_waiting",
    attempts.c.workspace_id,
    attempts.c.line,
    attempts.c.priority.desc(),
    attempts.c.id,
    postgresql_where=attempt_is_waiting,
)
Index("attempts_holding_places", attempts.c.workspace_id, postgresql_where=attempt_holds_places)
Index(
    "attempts_awaiting_file",
    attempts.c.workspace_id,
    attempts.c.awaits_file,
    postgresql_where=attempt_is_running & attempts.c.awaits_file.is_not(None),
)
Index(
    "attempts_awaiting_table",
    attempts.c.awaits_table,
    postgresql_where=attempt_is_running & attempts.c.awaits_table.is_not(None),
)
Index(
    "attempts_in_container",
    attempts.c.container_attempt,
    attempts.c.ended_at,
    postgresql_where=attempts.c.container_attempt.is_not(None),
)
Index(
    "attempts_given_up",
    attempts.c.workspace_id,
    attempts.c.ended_at,
    postgresql_where=attempt_was_given_up,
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

# Encrypted. What a Spark driver in a cluster is given, and has printed since the last poll.
handovers = Table(
    "handovers",
    metadata,
    part_of("attempt", key=True),
    Column("name", Text(collation="C"), primary_key=True),
    required("data", LargeBinary),
)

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
    required("turns", BigInteger, "0"),  # counts the transactions that have locked the row
    required("draining", Boolean),
    required("gone", Boolean),
    required("started_at", Time, NOW),
    required("seen_at", Time, NOW),
)
