"""The write gate's tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "guard_slots",
        sa.Column("mission_id", sa.BigInteger(), primary_key=True),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.Column("held_at", sa.Double()),
        sa.Column("due_at", sa.Double(), index=True),
    )
    op.create_table(
        "guard_frozen",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("mission", sa.Text(), nullable=False, index=True),
        sa.Column("pattern", sa.Text(), nullable=False),
    )
