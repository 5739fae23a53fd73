"""The packages first chosen for a project with no lock, and the snapshots that use them."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKeyConstraint,
    Index,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.dialects.postgresql import ARRAY

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

environments = Table(
    "environments",
    metadata,
    serial(),
    part_of("workspace"),
    required("project", Text),
    required("key", Text),  # the executors' digest of what the project asks for
    required("pins", ARRAY(Text)),
    required("recorded_at", Time, NOW),
    UniqueConstraint("workspace_id", "project", "key"),
)

environment_uses = Table(
    "environment_uses",
    metadata,
    part_of("environment", key=True),
    required("workspace_id", BigInteger),
    Column("snapshot", Text, primary_key=True),
    ForeignKeyConstraint(
        ["workspace_id", "snapshot"],
        ["snapshots.workspace_id", "snapshots.digest"],
        ondelete="CASCADE",
    ),
    Index("environment_uses_by_snapshot", "workspace_id", "snapshot"),
)
