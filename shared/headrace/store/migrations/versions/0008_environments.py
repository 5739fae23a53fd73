"""The recorded packages of projects that have no lock."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "environments",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "workspace_id",
            sa.BigInteger(),
            sa.ForeignKey("workspaces.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("pins", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column(
            "recorded_at",
            sa.DateTime(timezone=True),
            nullable=False,
            server_default=sa.func.clock_timestamp(),
        ),
        sa.UniqueConstraint("workspace_id", "project", "key"),
    )
    op.create_table(
        "environment_uses",
        sa.Column(
            "environment_id",
            sa.BigInteger(),
            sa.ForeignKey("environments.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("snapshot", sa.Text(), primary_key=True),
        sa.ForeignKeyConstraint(
            ["workspace_id", "snapshot"],
            ["snapshots.workspace_id", "snapshots.digest"],
            ondelete="CASCADE",
        ),
    )
    op.create_index(
        "environment_uses_by_snapshot", "environment_uses", ["workspace_id", "snapshot"]
    )
