"""The artifacts and frames of attempts."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "attempt_files",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("attempt_id", sa.BigInteger(), sa.ForeignKey("attempts.id", ondelete="SET NULL")),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.UniqueConstraint("attempt_id", "kind"),
    )
    op.create_table(
        "artifacts",
        sa.Column(
            "attempt_id",
            sa.BigInteger(),
            sa.ForeignKey("attempts.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("path", sa.Text(collation="C"), primary_key=True),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("executable", sa.Boolean(), nullable=False),
    )
