"""The tables. The event log is the truth: `missions.state`, `rows` and `episodes` can be rebuilt from it.

Users' text is stored as JSON in binary columns, which hold NUL on every database. Times are Unix seconds.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    text,
)

metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")

# One row.
fleet = Table(
    "fleet",
    metadata,
    Column("uid", Text, primary_key=True),  # names the consumer group, and is part of every dedup key
    Column("kafka_behind_until", Double, nullable=False),
)

missions = Table(
    "missions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("state", LargeBinary),  # null only inside the transaction that creates the mission
    # Paging, which follows the wall clock.
    Column("arrived_at", Double, nullable=False, server_default="0"),
    Column("from_kafka", Boolean, nullable=False, server_default=text("false")),
    Column("held_until", Double, nullable=False, server_default="0"),
    Column("silenced_until", Double, nullable=False, server_default="0"),
    Column("wake_at", Double, index=True),
    # Copied out of the state, to search and sort by.
    Column("level", SmallInteger, nullable=False, server_default="0"),
    Column("rank", Double, nullable=False, server_default="0"),
    Column("exported_until", Double, nullable=False, server_default="0"),
    Column("ends_at", Double, nullable=False, server_default="0"),
    Column("completed", Boolean, nullable=False, server_default=text("false")),
    Column("posts", Integer, nullable=False, server_default="0"),
    Column("read", Integer, nullable=False, server_default="0"),
    Column("revisions", Integer, nullable=False, server_default="0"),
    Column("criteria", Integer, nullable=False, server_default="0"),
    Column("active_hours", Integer, nullable=False, server_default="0"),
    Column("labels", LargeBinary),
    Index("ix_missions_rank", "rank", "id"),
    Index(
        "ix_missions_long", "ends_at", sqlite_where=text("read >= 100"), postgresql_where=text("read >= 100")
    ),
)

REVISION, CONCESSION, UNREAD = 1, 2, 4  # the bits of `events.marks`
# A query uses a partial index only if it has the index's own condition, with no parameter.
MARKED, RARELY_MARKED = text("marks > 0"), text("marks > 1")

events = Table(
    "events",
    metadata,
    Column("mission_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("key", LargeBinary, unique=True),  # from its id, or else from its place in Kafka
    Column("ts", Double, nullable=False),
    Column("marks", SmallInteger, nullable=False),
    Column("record", LargeBinary),  # of a post
    Column("body", LargeBinary, nullable=False),
    Index("ix_events_marked", "mission_id", "seq", sqlite_where=MARKED, postgresql_where=MARKED),
    Index(
        "ix_events_rarely_marked",
        "mission_id",
        "seq",
        sqlite_where=RARELY_MARKED,
        postgresql_where=RARELY_MARKED,
    ),
)

rows = Table(
    "rows",
    metadata,
    Column("key", LargeBinary, primary_key=True),  # starts with the mission's id
    Column("value", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# Those that are finished. The others are in the mission's state.
episodes = Table(
    "episodes",
    metadata,
    Column("mission_id", BigInteger, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("body", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("receiver", Text, nullable=False),
    Column("dedup_key", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("sent_at", Double),  # for a receiver that has to be told again and again
    Index("ix_outbox_due", "receiver", "due_at"),
    Index("ix_outbox_episode", "receiver", "dedup_key", "id"),
    sqlite_autoincrement=True,
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("origin", Text, nullable=False, unique=True),
    Column("at", Double, nullable=False),
    Column("error", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)

# Posts that wait for the LLM judge. Rows of mission 0 are the last hour's requests, for its budget.
judge_queue = Table(
    "judge_queue",
    metadata,
    Column("mission_id", BigInteger, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("confidence", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, index=True),  # null in the budget's rows
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("asked_at", Double, index=True),
)
