"""What an attempt has asked to commit, and what became of that."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("commit_request", postgresql.JSON()))
    op.add_column("attempts", sa.Column("committer", sa.Text()))
    op.add_column("attempts", sa.Column("interruption", postgresql.JSON()))
    op.add_column("attempts", sa.Column("settle_by", sa.DateTime(timezone=True)))
    op.add_column("attempts", sa.Column("committed", sa.Text()))
    op.create_index(
        "attempts_given_up",
        "attempts",
        ["workspace_id", "ended_at"],
        postgresql_where=sa.text("failure = 'lost' OR stop IS NOT NULL"),
    )
