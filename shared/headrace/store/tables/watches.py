"""What is looked at again and again while no job runs: files, and replication slots."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    literal_column,
)
from sqlalchemy.dialects.postgresql import JSON

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

watches = Table(
    "watches",
    metadata,
    serial(),
    part_of("workspace"),
    required("kind", Text),
    required("key", Text),
    required("definition_id", BigInteger),  # the workflow that it serves, or served last
    Column("attempt_id", BigInteger),  # the `wait` that it serves, or the holder of its turn
    required("state", JSON),  # as its kind has it
    Column("sealed", LargeBinary),  # a replication slot's connection
    required("home", BigInteger),  # THIS_DATABASE, unless the row is a restored copy
    Column("due_at", Time, server_default=NOW),
    required("is_woken", Boolean, "false"),  # since its errand began, so it looks again at once
    Column("run_id", Uuid),  # of the errand that is under way
    Column("errand", JSON),
    Column("began_at", Time),
    Column("looked_at", Time),  # when the last look that succeeded began
    required("failures", Integer, "0"),
    Column("failing_since", Time),
    Column("error", Text),
    Column("alerted_at", Time),  # of these failures
    UniqueConstraint("workspace_id", "kind", "key"),
    Index("watches_by_workflow", "definition_id"),
)
Index("watches_due", watches.c.due_at, postgresql_where=watches.c.due_at.is_not(None))
Index("watches_by_errand", watches.c.run_id, postgresql_where=watches.c.run_id.is_not(None))
# A failover and pg_upgrade keep a table's oid, and pg_restore does not.
THIS_DATABASE = literal_column("'watches'::regclass::oid::bigint", BigInteger)

seen_files = Table(
    "seen_files",
    metadata,
    Column("watch_id", BigInteger, ForeignKey("watches.id", ondelete="CASCADE"), primary_key=True),
    Column("mark", BigInteger, primary_key=True, autoincrement=False),
    Column("gone_at", Time),
)
Index("seen_files_gone", seen_files.c.gone_at, postgresql_where=seen_files.c.gone_at.is_not(None))
