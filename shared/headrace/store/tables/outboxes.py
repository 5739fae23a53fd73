"""What must leave Headrace. It is written with its cause, and sent until that has worked."""

from sqlalchemy import (
    BigInteger,
    Column,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSON

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

run_ends = Table(
    "run_ends",
    metadata,
    serial(),
    part_of("run"),
    required("revision", Integer),
    required("state", Text),
    Column("reason", Text),
    required("at", Time, NOW),
    Index("run_ends_by_run", "run_id"),
)

# No foreign keys, which would lock the run's row. One whose run has gone is not sent.
openlineage_events = Table(
    "openlineage_events",
    metadata,
    serial(),
    required("run_id", Uuid),
    Column("attempt_id", BigInteger),  # null for an event of the run itself
    required("event", Text),
    Column("outcome", JSON),  # only its lineage and checks
    required("at", Time, NOW),
    required("due_at", Time, NOW),
    required("tries", Integer, "0"),
)

alerts = Table(
    "alerts",
    metadata,
    serial(),
    part_of("workspace"),
    required("workflow", Text),  # empty if it is about a table
    Column("table", Text),
    Column("run_id", Uuid),
    required("when", Text),
    required("notifier", Text),
    required("subject", Text),
    required("text", Text),
    required("created_at", Time, NOW),
    Column("due_at", Time, server_default=NOW),  # null once it is sent or given up
    required("tries", Integer, "0"),
    Column("sent_at", Time),
    Column("error", Text),
    Column("test_url", LargeBinary),  # sealed; a notifier is tested before it is saved, too
    Index("alerts_by_age", "created_at"),
    Index("alerts_by_run", "run_id"),
    Index("alerts_by_workspace", "workspace_id", "id"),
)
Index("alerts_due", alerts.c.due_at, postgresql_where=alerts.c.due_at.is_not(None))
