"""The inputs of `upstream`, the updates on their way to them, and backfills with dependants."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "upstream_inputs",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column(
            "definition_id",
            sa.BigInteger(),
            sa.ForeignKey("definitions.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("table_id", sa.BigInteger()),
        sa.Column("source_id", sa.BigInteger()),
        sa.Column("since", time, nullable=False, server_default=sa.func.clock_timestamp()),
        sa.Column("state", postgresql.JSON(), nullable=False, server_default="{}"),
        sa.Column("is_ready", sa.Boolean(), nullable=False, server_default="false"),
        sa.UniqueConstraint("definition_id", "name"),
    )
    op.create_index("upstream_inputs_by_workspace", "upstream_inputs", ["workspace_id"])
    op.create_index("upstream_inputs_by_table", "upstream_inputs", ["table_id"])
    op.create_index("upstream_inputs_by_source", "upstream_inputs", ["source_id"])
    op.create_index(
        "upstream_inputs_ready",
        "upstream_inputs",
        ["workspace_id"],
        postgresql_where=sa.text("is_ready"),
    )
    op.create_table(
        "upstream_arrivals",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("input_id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("plan_time", time, nullable=False),
        sa.Column("rows", sa.BigInteger()),
        sa.Column("is_bad", sa.Boolean(), nullable=False, server_default="false"),
        sa.Column("at", time, nullable=False, server_default=sa.func.statement_timestamp()),
    )
    op.create_index("upstream_arrivals_by_workspace", "upstream_arrivals", ["workspace_id", "id"])
    op.create_table(
        "upstream_causes",
        sa.Column(
            "run_id", sa.Uuid(), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("origin", time, nullable=False),
        sa.Column("path", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("consumed", postgresql.JSON(), nullable=False),
    )
    op.create_table(
        "prerequisites",
        sa.Column(
            "run_id", sa.Uuid(), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("earlier_run_id", sa.Uuid(), primary_key=True),
    )
    op.add_column("backfills", sa.Column("downstream", postgresql.ARRAY(sa.Text())))
    op.create_index(
        "table_links_patterns",
        "table_links",
        ["definition_id"],
        postgresql_where=sa.text("is_pattern"),
    )
