"""Projects' snapshots, and the snapshot and commit of each version."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("versions", sa.Column("snapshot", sa.Text()))
    op.add_column("versions", sa.Column("commit", sa.Text()))
    op.add_column("versions", sa.Column("clean", sa.Boolean()))
    op.create_index(
        "versions_by_snapshot",
        "versions",
        ["snapshot"],
        postgresql_where=sa.text("snapshot IS NOT NULL"),
    )
    op.create_table(
        "snapshots",
        sa.Column("workspace_id", sa.BigInteger(), owner("workspaces"), primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("parts", ARRAY(sa.Text()), nullable=False),
        sa.Column("packs", ARRAY(sa.BigInteger()), nullable=False),
    )
    op.create_table(
        "snapshot_packs",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("workspace_id", sa.BigInteger(), owner("workspaces"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False, unique=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
    )
    op.create_index("snapshot_packs_by_workspace", "snapshot_packs", ["workspace_id"])
    op.create_table(
        "snapshot_contents",
        sa.Column("workspace_id", sa.BigInteger(), primary_key=True),
        sa.Column("sha256", sa.Text(collation="C"), primary_key=True),
        sa.Column("pack_id", sa.BigInteger(), owner("snapshot_packs"), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
    )
    op.create_index("snapshot_contents_by_pack", "snapshot_contents", ["pack_id"])


def owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
