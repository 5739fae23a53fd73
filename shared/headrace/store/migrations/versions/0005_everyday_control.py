"""What everyday control needs."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    add_connection_limits()
    add_awaited_periods()
    add_approvals()
    op.create_table(
        "idempotency_keys",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("answer", sa.LargeBinary()),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            nullable=False,
            server_default=sa.func.clock_timestamp(),
        ),
    )
    op.create_index("idempotency_keys_by_age", "idempotency_keys", ["created_at"])
    op.add_column("runs", sa.Column("result_at", sa.DateTime(timezone=True)))
    op.add_column("runs", sa.Column("idle", sa.Interval()))
    op.create_index(
        "runs_by_rank",
        "runs",
        [
            "definition_id",
            sa.text("least(plan_time, created_at)"),
            sa.text("coalesce(result_at, ended_at, created_at)"),
        ],
        postgresql_where=sa.text(
            "version IS NOT NULL AND (pins ->> 'only') IS NULL"
            " AND (state IN ('succeeded', 'failed') OR has_failed OR result_at IS NOT NULL"
            " OR cause IN ('start') AND started_at IS NOT NULL)"
        ),
    )
    op.create_index(
        "runs_failed_by_parent",
        "runs",
        ["parent_run_id", "definition_id", "id"],
        postgresql_where=sa.text(
            "parent_run_id IS NOT NULL"
            " AND (state IN ('failed') OR has_failed AND state NOT IN ('succeeded'))"
        ),
    )
    op.add_column("definitions", sa.Column("updated_by", sa.Text()))
    op.add_column("versions", sa.Column("earlier_authors", sa.JSON()))
    op.add_column("versions", sa.Column("ending", sa.Text()))
    op.add_column("versions", sa.Column("ended_by", sa.Text()))
    op.add_column("versions", sa.Column("ended_at", sa.DateTime(timezone=True)))


def add_connection_limits() -> None:
    op.add_column("attempts", sa.Column("connections", postgresql.ARRAY(sa.Text())))
    op.add_column("attempts", sa.Column("line", sa.LargeBinary()))
    op.add_column("attempts", sa.Column("places", postgresql.JSONB()))
    op.create_index(
        "attempts_waiting",
        "attempts",
        ["workspace_id", "line", sa.literal_column("priority DESC"), "id"],
        postgresql_where=sa.text("state IN ('waiting')"),
    )
    op.create_index(
        "attempts_holding_places",
        "attempts",
        ["workspace_id"],
        postgresql_where=sa.text(
            "state IN ('running') AND connections IS DISTINCT FROM '{}'"
            " OR state IN ('queued') AND places IS NOT NULL"
        ),
    )


def add_awaited_periods() -> None:
    op.add_column("attempts", sa.Column("awaits_plan_time", sa.DateTime(timezone=True)))
    op.create_index(
        "attempts_awaiting_period",
        "attempts",
        ["run_id"],
        postgresql_where=sa.text("state IN ('running') AND awaits_plan_time IS NOT NULL"),
    )
    op.add_column("alerts", sa.Column("test_url", sa.LargeBinary()))


def add_approvals() -> None:
    op.add_column("attempts", sa.Column("question", sa.JSON()))
    op.add_column("attempts", sa.Column("decision", sa.JSON()))
