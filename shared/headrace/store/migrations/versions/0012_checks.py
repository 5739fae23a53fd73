"""The declared tables that have checks, and the results of checks."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "checked_tables",
        sa.Column(
            "definition_id",
            sa.BigInteger(),
            sa.ForeignKey("definitions.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("database_id", sa.BigInteger(), nullable=False),
        sa.Column("table_id", sa.BigInteger(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=False),
        sa.Column("version_id", sa.BigInteger(), nullable=False),
        sa.Column("rows", sa.BigInteger()),
        sa.Column("known_good", postgresql.ARRAY(sa.Text()), nullable=False, server_default="{}"),
        sa.Column("read_whole_at", time),
    )
    op.create_index("checked_tables_by_database", "checked_tables", ["workspace_id", "database_id"])
    op.create_table(
        "check_results",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "workspace_id",
            sa.BigInteger(),
            sa.ForeignKey("workspaces.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("table_id", sa.BigInteger(), nullable=False),
        sa.Column("table", sa.Text(), nullable=False),
        sa.Column("check", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("message", sa.Text()),
        sa.Column("bad_rows", sa.BigInteger()),
        sa.Column("table_rows", sa.BigInteger()),
        sa.Column("only_loaded", sa.Boolean(), nullable=False),
        sa.Column("afterwards", sa.Boolean(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("item", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("plan_time", time, nullable=False),
        sa.Column("checked_at", time, nullable=False, server_default=sa.func.clock_timestamp()),
        sa.Column("accepted_by", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("rerun_id", sa.BigInteger()),
    )
    op.create_index("check_results_by_table", "check_results", ["table_id", "id"])
    op.create_index("check_results_by_workspace", "check_results", ["workspace_id", "id"])
    op.create_index("check_results_by_run", "check_results", ["run_id", "job", "item", "attempt"])
    op.create_index("check_results_by_age", "check_results", ["checked_at"])
