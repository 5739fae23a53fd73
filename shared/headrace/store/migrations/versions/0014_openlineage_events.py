"""The outbox of OpenLineage events."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    time, now = sa.DateTime(timezone=True), sa.text("clock_timestamp()")
    op.create_table(
        "openlineage_events",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("attempt_id", sa.BigInteger()),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("outcome", sa.JSON()),
        sa.Column("at", time, nullable=False, server_default=now),
        sa.Column("due_at", time, nullable=False, server_default=now),
        sa.Column("tries", sa.Integer(), nullable=False, server_default="0"),
    )
