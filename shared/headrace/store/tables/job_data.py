"""Uploaded files, the versions of them that runs have read, and incremental jobs' watermarks."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.dialects.postgresql import JSON

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

# A deleted file has no version. Its row stays, so that no number is used twice.
files = Table(
    "files",
    metadata,
    serial(),
    part_of("workspace"),
    required("name", Text(collation="C")),  # so that a group is a range of names
    Column("version_id", BigInteger),
    required("last_number", Integer),
    Column("source", Text),
    UniqueConstraint("workspace_id", "name"),
)

file_versions = Table(
    "file_versions",
    metadata,
    serial(),
    part_of("file"),
    required("number", Integer),
    required("size", BigInteger),
    required("sha256", Text),
    Column("key", Text, nullable=False, unique=True),  # of its bytes, in the file store
    required("deleted", Boolean, "false"),  # but kept for a run that has pinned it
    required("created_by", Text),
    required("created_at", Time, NOW),
    UniqueConstraint("file_id", "number"),
)

Index("file_versions_deleted", file_versions.c.id, postgresql_where=file_versions.c.deleted)

# Bytes in the file store that may have no version: being uploaded, staged by a load under the name
# that it will publish, or about to be deleted.
loose_bytes = Table(
    "loose_bytes",
    metadata,
    Column("key", Text, primary_key=True),
    required("due_at", Time, NOW),
    Column("attempt_id", BigInteger),
    Column("name", Text),
    Column("size", BigInteger),
    Column("sha256", Text),
    Column("published", Boolean),
    Index("loose_bytes_staged", "attempt_id", "name"),
)

file_pins = Table(
    "file_pins",
    metadata,
    part_of("run", key=True),
    Column("asked", Text, primary_key=True),  # the file's name, or its group's
    part_of("file_version", key=True),
    Index("file_pins_by_version", "file_version_id"),
)

watermarks = Table(
    "watermarks",
    metadata,
    part_of("definition", key=True),
    Column("job", Text, primary_key=True),
    Column("item_key", Text, primary_key=True),
    # Stands for the rows that a run reads. Empty until a run has taken over one from 0.1.0, or
    # one that was set by hand.
    Column("source_key", Text, primary_key=True, server_default=""),
    Column("id", BigInteger, Identity(), nullable=False),
    Column("item", JSON),
    Column("reads", Text),  # the source, for people
    Column("value", JSON),  # none after a reset
    Column("notes", JSON),  # the executor's, for the next run
    required("written", Text),  # stands for what the job's definition loads
    Column("source", Text),  # and for its transforms with a run's values; none if set by hand
    required("updated_by", Text),
    required("updated_at", Time, NOW),
)
