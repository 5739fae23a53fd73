"""The installation, its workspaces, and what users store in them."""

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
    literal_column,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB

from headrace.definitions.sections.trigger import OUTCOME_TYPES
from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

installation = Table(
    "installation",
    metadata,
    Column("id", Boolean, primary_key=True, server_default="true"),
    Column("key_fingerprint", Text),
    Column("next_key_fingerprint", Text),  # from its first use until the rotation is done
    Column("keyring", LargeBinary),
    # Lease pings have arrived without a gap between these two times.
    Column("probed_since", Time),
    Column("probed_at", Time),
    Column("scheduled_at", Time),  # when a scheduler last showed that it was at work
)

workspaces = Table(
    "workspaces",
    metadata,
    serial(),
    Column("name", Text, nullable=False, unique=True),
    Column("pools", ARRAY(Text)),  # any, until it has had a member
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
    Column("stopped_by", Text),
    required("updated_at", Time, NOW),
    Column("updated_by", Text),
    UniqueConstraint("workspace_id", "kind", "name"),
    Index(
        "definitions_by_mention",
        "mentions",
        postgresql_using="gin",
        postgresql_with={"fastupdate": "off"},
    ),
)
_outcomes = ",".join(f"Event/{each}" for each in OUTCOME_TYPES)
takes_outcomes = definitions.c.mentions.overlap(literal_column(f"'{{{_outcomes}}}'"))
Index("definitions_taking_outcomes", definitions.c.workspace_id, postgresql_where=takes_outcomes)

# Bodies never change, so they can be cached by id. A draft has no number.
versions = Table(
    "versions",
    metadata,
    serial(),
    part_of("definition"),
    Column("number", Integer),
    Column("based_on", BigInteger),
    required("body", JSON),
    Column("note", Text),
    required("run_as", Text),
    required("created_by", Text),
    required("created_at", Time, NOW),
    # Of a draft: whose work it carries on, and how it ceased to be the draft.
    Column("earlier_authors", JSON),
    Column("ending", Text),
    Column("ended_by", Text),
    Column("ended_at", Time),
    # Of a project's. The snapshot is as in the body, for retention.
    Column("snapshot", Text),
    Column("commit", Text),
    Column("clean", Boolean),
    UniqueConstraint("definition_id", "number"),
)
Index(
    "versions_by_snapshot", versions.c.snapshot, postgresql_where=versions.c.snapshot.is_not(None)
)
