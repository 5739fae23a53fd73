"""Outcomes that are stored on their attempts, and still to be recorded."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("attempts", sa.Column("pending_outcome", sa.Text()))
    op.add_column("attempts", sa.Column("reporter", sa.Text()))
    op.create_index(
        "attempts_with_pending_outcome",
        "attempts",
        ["run_id", "id"],
        postgresql_where=sa.text("pending_outcome IS NOT NULL"),
    )
