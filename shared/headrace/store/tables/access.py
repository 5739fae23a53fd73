"""Users, the members of workspaces, their tokens, and the audit log."""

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
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON

from headrace.store.tables.columns import NOW, Time, metadata, part_of, required, serial

# Versions, runs and the audit log know a user by name, so none is ever deleted or renamed.
users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("password_hash", Text),
    Column("issuer", Text),  # with `subject`, in place of a password
    Column("subject", Text),
    required("administrator", Boolean, "false"),
    required("disabled", Boolean, "false"),
    required("created_at", Time, NOW),
    Column("signed_in_at", Time),
    Column("refresh_token", LargeBinary),  # sealed; with it the provider is asked about them again
    Column("checked_at", Time),
    Column("confirmed_until", Time),  # after which no token of theirs works
    UniqueConstraint("issuer", "subject"),
)

# A member whose name no user has is a service, which exists in this workspace alone.
members = Table(
    "members",
    metadata,
    part_of("workspace", key=True),
    Column("name", Text, primary_key=True),
    Column("role", Text),  # none once removed: if their groups bring them back, their grants hold
    required("grants", ARRAY(Text), "{*}"),
    required("from_groups", Boolean, "false"),
    Index("members_by_name", "name"),
)
is_member = members.c.role.is_not(None)

# One with no workspace is a session. Revoking one moves its expiry to that moment.
tokens = Table(
    "tokens",
    metadata,
    serial(),
    Column("digest", LargeBinary, nullable=False, unique=True),
    required("identity", Text),
    Column("workspace_id", ForeignKey("workspaces.id", ondelete="CASCADE")),
    Column("name", Text),
    Column("role", Text),
    Column("workflow", Text),
    required("created_by", Text),
    required("created_at", Time, NOW),
    required("expires_at", Time),
    Column("used_at", Time),
    Index("tokens_by_identity", "identity"),
    Index("tokens_by_workspace", "workspace_id", "id"),
)

sign_in_tries = Table(
    "sign_in_tries",
    metadata,
    Column("key", Text, primary_key=True),
    required("count", Integer),
    required("until", Time),
)

# A change that was made under an Idempotency-Key. Only that key and its caller open the answer.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", Text, primary_key=True),
    required("request", Text),
    Column("answer", LargeBinary),
    required("created_at", Time, NOW),
    Index("idempotency_keys_by_age", "created_at"),
)

audit = Table(
    "audit",
    metadata,
    serial(),
    required("at", Time, NOW),
    Column("workspace_id", BigInteger),  # no foreign key: entries outlive their workspace
    Column("workspace", Text),
    Column("identity", Text),
    Column("token", BigInteger),
    Column("address", Text),
    required("action", Text),
    required("target", Text),
    required("refused", Boolean),
    required("detail", JSON),
    Index("audit_by_age", "at"),
    Index("audit_by_workspace", "workspace_id", "id"),
)
