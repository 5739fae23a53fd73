"""What a sign-on provider last said of a user, and events that the broker may deliver again."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("users", sa.Column("refresh_token", sa.LargeBinary()))
    op.add_column("users", sa.Column("checked_at", sa.DateTime(timezone=True)))
    op.add_column("users", sa.Column("confirmed_until", sa.DateTime(timezone=True)))
    op.create_table(
        "unacked_events",
        sa.Column("event_id", sa.Text(), primary_key=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("channel", sa.Uuid(), nullable=False),
        sa.Column(
            "taken_at",
            sa.DateTime(timezone=True),
            nullable=False,
            server_default=sa.func.clock_timestamp(),
        ),
    )
    op.create_index("unacked_events_by_content", "unacked_events", ["content"])
