"""Projects' snapshots. The bytes of their files are in the file store, joined into packs."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text
from sqlalchemy.dialects.postgresql import ARRAY

from headrace.store.tables.columns import metadata, part_of, required, serial

snapshots = Table(
    "snapshots",
    metadata,
    part_of("workspace", key=True),
    Column("digest", Text, primary_key=True),
    required("parts", ARRAY(Text)),  # the hashes of the contents that make up its listing
    required("packs", ARRAY(BigInteger)),  # all that hold a content of it
)

snapshot_packs = Table(
    "snapshot_packs",
    metadata,
    serial(),
    part_of("workspace"),
    Column("key", Text, nullable=False, unique=True),  # of its bytes, in the file store
    required("size", BigInteger),
    required("sha256", Text),
    Index("snapshot_packs_by_workspace", "workspace_id"),
)

# Each workspace has its own, so that none can learn what another stores.
snapshot_contents = Table(
    "snapshot_contents",
    metadata,
    Column("workspace_id", BigInteger, primary_key=True),
    Column("sha256", Text(collation="C"), primary_key=True),
    Column("pack_id", ForeignKey("snapshot_packs.id", ondelete="CASCADE"), nullable=False),
    required("start", BigInteger),
    required("size", BigInteger),
    Index("snapshot_contents_by_pack", "pack_id"),
)
