"""The rows of missions: locking, loading and saving them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, select, text

from spiralwatch.alerts.episodes import Episode
from spiralwatch.detectors.baseline import LATEST_MISSIONS, LEAST_POSTS
from spiralwatch.detectors.mission import Mission
from spiralwatch.store.archive import encode, rows_of
from spiralwatch.store.bulk import Bulk
from spiralwatch.store.database import AnyRow, chunks, insert_into
from spiralwatch.store.tables import episodes, metadata, missions, rows

load_mission = msgspec.json.Decoder(Mission).decode
load_episode = msgspec.json.Decoder(Episode).decode

# Every writer takes its locks in the same order.
_LOCK = (
    select(*missions.c["id", "name", "state", "arrived_at", "from_kafka", "held_until", "silenced_until"])
    .where(missions.c.name.in_(bindparam("names")))
    .order_by(missions.c.name)
    .with_for_update()
)


class Columns(NamedTuple):
    """A mission's row, as it is saved."""

    mission_id: int
    state: bytes
    arrived_at: float
    from_kafka: bool
    held_until: float
    silenced_until: float
    wake_at: float | None
    level: int
    rank: float
    exported_until: float
    ends_at: float
    completed: bool
    posts: int
    read: int
    revisions: int
    criteria: int
    active_hours: int
    labels: bytes | None


_UPDATE = Bulk(lambda _: missions.update().where(missions.c.id == bindparam("mission_id")), Columns._fields)


@dataclass(slots=True)
class Paging:
    """What decides when a mission's alerts go out. Recomputing the mission leaves it alone."""

    arrived_at: float  # its last event, by the wall clock
    from_kafka: bool
    held_until: float  # while its history is still arriving
    silenced_until: float


def lock_missions(connection: Connection, names: Collection[str], *, create: bool) -> dict[str, AnyRow]:
    """Hold the missions until the transaction ends. One that is created has no state yet."""
    found: dict[str, AnyRow] = {}
    for some in chunks(sorted(names)):
        found |= {row[1]: row for row in connection.execute(_LOCK, {"names": some}).all()}
    if create and (missing := sorted(set(names) - found.keys())):
        insert = insert_into(connection, missions).on_conflict_do_nothing()
        connection.execute(insert, [{"name": name} for name in missing])
        found.update(lock_missions(connection, missing, create=True))
    return found


def save_missions(connection: Connection, columns: Sequence[Columns]) -> None:
    _UPDATE.execute(connection, columns)


def save_episodes(connection: Connection, finished: Sequence[tuple[int, Episode]]) -> None:
    if finished:
        values = [{"mission_id": mission_id, "id": e.id, "body": encode(e)} for mission_id, e in finished]
        connection.execute(episodes.insert(), values)


def ended_shares(connection: Connection, by: float) -> dict[int, tuple[float, bool, float]]:
    """For the latest missions long enough to learn from: when each ended, if by declaration, and its share."""
    query = (
        select(*missions.c["id", "ends_at", "completed", "revisions", "read"])
        .where(text(f"read >= {LEAST_POSTS}"), missions.c.ends_at <= by)  # spelled as the index is
        .order_by(missions.c.ends_at.desc())
        .limit(2 * LATEST_MISSIONS)
    )
    return {
        row.id: (row.ends_at, row.completed, row.revisions / row.read) for row in connection.execute(query)
    }


def delete_findings(connection: Connection, mission_id: int) -> None:
    """All that can be rebuilt from the mission's events."""
    connection.execute(rows.delete().where(rows_of(mission_id)))
    connection.execute(episodes.delete().where(episodes.c.mission_id == mission_id))


def delete_mission(connection: Connection, mission_id: int) -> None:
    connection.execute(rows.delete().where(rows_of(mission_id)))
    for table in metadata.tables.values():
        if "mission_id" in table.c:
            connection.execute(table.delete().where(table.c.mission_id == mission_id))
    connection.execute(missions.delete().where(missions.c.id == mission_id))
