"""Watches on files and replication slots."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "watches",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "workspace_id",
            sa.BigInteger(),
            sa.ForeignKey("workspaces.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("attempt_id", sa.BigInteger()),
        sa.Column("state", postgresql.JSON(), nullable=False),
        sa.Column("sealed", sa.LargeBinary()),
        sa.Column("home", sa.BigInteger(), nullable=False),
        sa.Column("due_at", time, server_default=sa.func.clock_timestamp()),
        sa.Column("is_woken", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("run_id", sa.Uuid()),
        sa.Column("errand", postgresql.JSON()),
        sa.Column("began_at", time),
        sa.Column("looked_at", time),
        sa.Column("failures", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("failing_since", time),
        sa.Column("error", sa.Text()),
        sa.Column("alerted_at", time),
        sa.UniqueConstraint("workspace_id", "kind", "key"),
    )
    op.create_index("watches_by_workflow", "watches", ["definition_id"])
    op.create_index(
        "watches_due", "watches", ["due_at"], postgresql_where=sa.text("due_at IS NOT NULL")
    )
    op.create_index(
        "watches_by_errand", "watches", ["run_id"], postgresql_where=sa.text("run_id IS NOT NULL")
    )
    op.create_table(
        "seen_files",
        sa.Column(
            "watch_id",
            sa.BigInteger(),
            sa.ForeignKey("watches.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("mark", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("gone_at", time),
    )
    op.create_index(
        "seen_files_gone",
        "seen_files",
        ["gone_at"],
        postgresql_where=sa.text("gone_at IS NOT NULL"),
    )
    op.add_column("attempts", sa.Column("awaits_watch", sa.BigInteger()))
