"""A watermark for each source that a job reads, with the executor's notes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "watermarks", sa.Column("source_key", sa.Text(), nullable=False, server_default="")
    )
    op.add_column("watermarks", sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False))
    op.add_column("watermarks", sa.Column("reads", sa.Text()))
    op.add_column("watermarks", sa.Column("notes", postgresql.JSON()))
    op.drop_constraint("watermarks_pkey", "watermarks")
    op.create_primary_key(
        "watermarks_pkey", "watermarks", ["definition_id", "job", "item_key", "source_key"]
    )
