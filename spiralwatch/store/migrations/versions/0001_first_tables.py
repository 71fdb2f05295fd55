"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dead_letters",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("origin"),
    )
    op.create_table(
        "episodes",
        sa.Column("mission_id", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("mission_id", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("mission_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=True),
        sa.Column("ts", sa.Double(), nullable=False),
        sa.Column("marks", sa.SmallInteger(), nullable=False),
        sa.Column("record", sa.LargeBinary(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("mission_id", "seq"),
        sa.UniqueConstraint("key"),
    )
    for name, where in (
        ("ix_events_marked", sa.text("marks > 0")),
        ("ix_events_rarely_marked", sa.text("marks > 1")),
    ):
        op.create_index(name, "events", ["mission_id", "seq"], sqlite_where=where, postgresql_where=where)
    op.create_table(
        "fleet",
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("kafka_behind_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("uid"),
    )
    op.create_table(
        "judge_queue",
        sa.Column("mission_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("asked_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("mission_id", "seq"),
    )
    op.create_index(op.f("ix_judge_queue_asked_at"), "judge_queue", ["asked_at"], unique=False)
    op.create_index(op.f("ix_judge_queue_due_at"), "judge_queue", ["due_at"], unique=False)
    op.create_table(
        "missions",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=True),
        sa.Column("arrived_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("from_kafka", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("held_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("silenced_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("wake_at", sa.Double(), nullable=True),
        sa.Column("level", sa.SmallInteger(), server_default="0", nullable=False),
        sa.Column("rank", sa.Double(), server_default="0", nullable=False),
        sa.Column("exported_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("ends_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("completed", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("posts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("read", sa.Integer(), server_default="0", nullable=False),
        sa.Column("revisions", sa.Integer(), server_default="0", nullable=False),
        sa.Column("criteria", sa.Integer(), server_default="0", nullable=False),
        sa.Column("active_hours", sa.Integer(), server_default="0", nullable=False),
        sa.Column("labels", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_index(
        "ix_missions_long",
        "missions",
        ["ends_at"],
        unique=False,
        sqlite_where=sa.text("read >= 100"),
        postgresql_where=sa.text("read >= 100"),
    )
    op.create_index("ix_missions_rank", "missions", ["rank", "id"], unique=False)
    op.create_index(op.f("ix_missions_wake_at"), "missions", ["wake_at"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("dedup_key", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_outbox_due", "outbox", ["receiver", "due_at"], unique=False)
    op.create_index("ix_outbox_episode", "outbox", ["receiver", "dedup_key", "id"], unique=False)
    op.create_table(
        "rows",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
        sqlite_with_rowid=False,
    )
