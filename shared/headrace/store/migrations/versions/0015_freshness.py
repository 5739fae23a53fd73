"""The freshness of tables, their alerts, waits for jobs and tables, and triggers on outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

OUTCOMES = "Event/headrace.run.succeeded,Event/headrace.run.failed,Event/headrace.run.cancelled"


def upgrade() -> None:
    time, now = sa.DateTime(timezone=True), sa.func.clock_timestamp()
    op.create_table(
        "table_freshness",
        sa.Column(
            "definition_id",
            sa.BigInteger(),
            sa.ForeignKey("definitions.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("within", sa.Interval(), nullable=False),
        sa.Column("table_id", sa.BigInteger()),
        sa.Column("since", time, nullable=False, server_default=now),
        sa.Column("as_of", time),
        sa.Column("stale_since", time),
        sa.Column("due_at", time, nullable=False, server_default=now),
    )
    op.create_index("table_freshness_by_table", "table_freshness", ["table_id"])
    op.create_index("table_freshness_due", "table_freshness", ["due_at"])
    op.create_index(
        "table_freshness_stale",
        "table_freshness",
        ["workspace_id", "stale_since"],
        postgresql_where=sa.text("stale_since IS NOT NULL"),
    )
    op.add_column("alerts", sa.Column("table", sa.Text()))
    op.add_column("attempts", sa.Column("awaits_job", sa.Text()))
    op.add_column("attempts", sa.Column("awaits_table", sa.BigInteger()))
    op.create_index(
        "attempts_awaiting_table",
        "attempts",
        ["awaits_table"],
        postgresql_where=sa.text("state IN ('running') AND awaits_table IS NOT NULL"),
    )
    op.create_index("table_updates_by_plan_time", "table_updates", ["table_id", "plan_time"])
    op.create_index(
        "definitions_taking_outcomes",
        "definitions",
        ["workspace_id"],
        postgresql_where=sa.text(f"mentions && '{{{OUTCOMES}}}'"),
    )
