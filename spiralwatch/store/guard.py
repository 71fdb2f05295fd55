"""The write gate's tables. They are not rebuilt from the event log, which holds only what was written."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Double, LargeBinary, Table, Text, bindparam, select

from spiralwatch.store.database import AnyRow, chunks, insert_into
from spiralwatch.store.tables import metadata, missions

guard_slots = Table(
    "guard_slots",
    metadata,
    Column("mission_id", BigInteger, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("state", LargeBinary, nullable=False),
    Column("held_at", Double),  # of its latest hold
    Column("due_at", Double, index=True),  # when its first open hold times out
)

# By the mission's name, since a reference layer is set up before the first event and must outlast retention.
guard_frozen = Table(
    "guard_frozen",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("mission", Text, nullable=False, index=True),
    Column("pattern", Text, nullable=False),
)

_OF_MISSION = select(guard_slots.c.state).where(guard_slots.c.mission_id == bindparam("mission"))
_BY_KEY = _OF_MISSION.where(guard_slots.c.key.in_(bindparam("keys")))
_IS_DUE = guard_slots.c.due_at <= bindparam("now")
_DUE_MISSIONS = (
    select(missions.c.name)
    .where(missions.c.id.in_(select(guard_slots.c.mission_id).where(_IS_DUE)))
    .limit(bindparam("limit"))
)
_FROZEN = select(guard_frozen.c.pattern).where(guard_frozen.c.mission == bindparam("mission"))


def key_of(name: str) -> bytes:
    """A slot's name can be longer than PostgreSQL indexes."""
    return hashlib.blake2b(name.encode(), digest_size=20).digest()


def load_slots(connection: Connection, mission_id: int, slots: Collection[str]) -> list[bytes]:
    return [
        state
        for keys in chunks(map(key_of, slots))
        for state in connection.scalars(_BY_KEY, {"mission": mission_id, "keys": keys}).all()
    ]


def save_slots(connection: Connection, values: Sequence[dict[str, Any]]) -> None:
    if values:
        upsert = insert_into(connection, guard_slots)
        changed = {name: upsert.excluded[name] for name in ("state", "held_at", "due_at")}
        connection.execute(
            upsert.on_conflict_do_update(index_elements=["mission_id", "key"], set_=changed), values
        )


def missions_due(connection: Connection, now: float, limit: int) -> Sequence[str]:
    return connection.scalars(_DUE_MISSIONS, {"now": now, "limit": limit}).all()


def slots_due(connection: Connection, mission_id: int, now: float) -> Sequence[bytes]:
    return connection.scalars(_OF_MISSION.where(_IS_DUE), {"mission": mission_id, "now": now}).all()


def slots_last_held(connection: Connection, mission_id: int, limit: int) -> Sequence[AnyRow]:
    """Those with an open hold come first."""
    query = _OF_MISSION.where(guard_slots.c.held_at.is_not(None)).limit(limit)
    query = query.order_by(guard_slots.c.due_at.is_(None), guard_slots.c.held_at.desc())
    return connection.execute(query, {"mission": mission_id}).all()


def frozen_patterns(connection: Connection, mission: str) -> Sequence[str]:
    return connection.scalars(_FROZEN, {"mission": mission}).all()


def freeze(connection: Connection, mission: str, pattern: str) -> None:
    row = {"key": key_of(f"{mission}\0{pattern}"), "mission": mission, "pattern": pattern}
    connection.execute(insert_into(connection, guard_frozen).on_conflict_do_nothing(), row)


def unfreeze(connection: Connection, mission: str, pattern: str) -> bool:
    where = guard_frozen.c.key == key_of(f"{mission}\0{pattern}")
    return bool(connection.execute(guard_frozen.delete().where(where)).rowcount)
