"""Users' tables, with their lineage and their updates."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "databases",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "database_aliases",
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=False),
        sa.Column("database_id", sa.BigInteger(), nullable=False),
        sa.Column("is_live", sa.Boolean(), nullable=False),
        sa.Column("dialect", sa.Text()),
        sa.Column("own_database", sa.Text(), nullable=False),
        sa.Column("schemas", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("found_schemas", postgresql.ARRAY(sa.Text())),
        sa.Column("login", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("workspace_id", "connection"),
    )
    op.create_table(
        "datasets",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("database_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(collation="C"), nullable=False),
        sa.Column("folded", sa.Text(collation="C"), nullable=False),
        sa.Column("is_pattern", sa.Boolean(), nullable=False),
        sa.Column("is_view", sa.Boolean(), nullable=False),
        sa.Column("columns", postgresql.JSON(astext_type=sa.Text())),
        sa.Column(
            "seen_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("datasets_by_label", "datasets", ["workspace_id", "kind", "label"])
    op.create_table(
        "lineage_versions",
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("version_id", sa.BigInteger()),
        sa.ForeignKeyConstraint(["definition_id"], ["definitions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("definition_id"),
    )
    op.create_index(
        "lineage_versions_behind",
        "lineage_versions",
        ["definition_id"],
        postgresql_where=sa.text("version_id IS NULL"),
    )
    op.create_table(
        "job_lineages",
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("is_complete", sa.Boolean(), nullable=False),
        sa.Column("unknown", sa.Text()),
        sa.Column("connections", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["definition_id"], ["definitions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("definition_id", "job", "part"),
    )
    op.create_index(
        "job_lineages_unknown",
        "job_lineages",
        ["definition_id"],
        postgresql_where=sa.text("unknown IS NOT NULL"),
    )
    op.create_table(
        "table_links",
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("table_id", sa.BigInteger(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=False),
        sa.Column("is_pattern", sa.Boolean(), nullable=False),
        sa.Column("columns", postgresql.JSON(astext_type=sa.Text())),
        sa.ForeignKeyConstraint(["definition_id"], ["definitions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("definition_id", "job", "part", "role", "table_id"),
    )
    op.create_index("table_links_by_table", "table_links", ["table_id", "role"])
    op.create_table(
        "table_edges",
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("target_id", sa.BigInteger(), nullable=False),
        sa.Column("is_pattern", sa.Boolean(), nullable=False),
        sa.Column("columns", postgresql.JSON(astext_type=sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["definition_id"], ["definitions.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("definition_id", "job", "part", "source_id", "target_id"),
    )
    op.create_index("table_edges_by_source", "table_edges", ["source_id"])
    op.create_index("table_edges_by_target", "table_edges", ["target_id"])
    op.create_table(
        "table_updates",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("table_id", sa.BigInteger(), nullable=False),
        sa.Column("definition_id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("plan_time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rows", sa.BigInteger()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("counts_downstream", sa.Boolean(), nullable=False),
        sa.Column("fresh_as_of", sa.DateTime(timezone=True)),
        sa.Column(
            "at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("table_updates_by_age", "table_updates", ["at"])
    op.create_index(
        "table_updates_by_freshness",
        "table_updates",
        ["table_id", "fresh_as_of"],
        postgresql_where=sa.text("fresh_as_of IS NOT NULL"),
    )
    op.create_index("table_updates_by_table", "table_updates", ["table_id", "id"])
    op.create_index(
        "table_updates_partial",
        "table_updates",
        ["run_id", "job"],
        postgresql_where=sa.text("kind IN ('partial')"),
    )
    op.create_table(
        "lineage_reports",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("workspace_id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Uuid(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("part", sa.Text()),
        sa.Column("items", sa.Integer()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("lineage_reports_by_workspace", "lineage_reports", ["workspace_id", "id"])
