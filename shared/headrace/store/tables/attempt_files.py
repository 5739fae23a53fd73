"""What attempts have left in the file store: their artifacts and their frames."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Table, Text, UniqueConstraint

from headrace.store.tables.columns import metadata, part_of, required

# A row outlives its attempt, however that is deleted, until the api has swept its bytes.
attempt_files = Table(
    "attempt_files",
    metadata,
    Column("key", Text, primary_key=True),  # of its bytes, in the file store
    Column("attempt_id", BigInteger, ForeignKey("attempts.id", ondelete="SET NULL")),
    required("kind", Text),  # "frame", or "artifacts" for all of those, one after another
    required("size", BigInteger),
    required("sha256", Text),
    UniqueConstraint("attempt_id", "kind"),
)
file_has_attempt = attempt_files.c.attempt_id.is_not(None)

artifacts = Table(
    "artifacts",
    metadata,
    part_of("attempt", key=True),
    Column("path", Text(collation="C"), primary_key=True),
    required("start", BigInteger),  # among the bytes of its attempt's artifacts
    required("size", BigInteger),
    required("executable", Boolean),
)
