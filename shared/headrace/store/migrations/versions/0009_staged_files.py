"""Uploaded files that a load has written and not yet published."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("loose_bytes", sa.Column("attempt_id", sa.BigInteger()))
    op.add_column("loose_bytes", sa.Column("name", sa.Text()))
    op.add_column("loose_bytes", sa.Column("size", sa.BigInteger()))
    op.add_column("loose_bytes", sa.Column("sha256", sa.Text()))
    op.add_column("loose_bytes", sa.Column("published", sa.Boolean()))
    op.create_index("loose_bytes_staged", "loose_bytes", ["attempt_id", "name"])
