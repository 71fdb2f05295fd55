"""Queries for readers: missions, their episodes and their events."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, tuple_

from spiralwatch.alerts.episodes import Episode
from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.mission import Mission
from spiralwatch.store.archive import ENTRY, to_entry
from spiralwatch.store.database import AnyRow
from spiralwatch.store.missions import load_episode, load_mission
from spiralwatch.store.tables import MARKED, RARELY_MARKED, REVISION, dead_letters, episodes, events, missions

_MISSIONS = select(*missions.c["id", "state", "silenced_until", "rank"])
_BY_NAME = _MISSIONS.where(missions.c.name == bindparam("name"))
_WORST_FIRST = _MISSIONS.order_by(missions.c.rank.desc(), missions.c.id.desc())
_LATEST_EPISODES = (
    select(episodes.c.body)
    .where(episodes.c.mission_id == bindparam("mission"))
    .order_by(episodes.c.id.desc())
    .limit(bindparam("limit"))
)


class Stored(NamedTuple):
    id: int
    mission: Mission
    silenced_until: float
    rank: float


def _stored(row: AnyRow) -> Stored:
    return Stored(row.id, load_mission(row.state), row.silenced_until, row.rank)


def find_mission(connection: Connection, name: str) -> Stored | None:
    row = None if "\0" in name else connection.execute(_BY_NAME, {"name": name}).first()
    return _stored(row) if row else None


def worst_missions(
    connection: Connection, limit: int, after: tuple[float, int] | None = None
) -> list[Stored]:
    """`after` is the rank and id of the last mission of the page before."""
    query = _WORST_FIRST.limit(limit)
    if after:
        query = query.where(tuple_(missions.c.rank, missions.c.id) < after)
    return [_stored(row) for row in connection.execute(query)]


def exported_missions(connection: Connection, now: float, limit: int) -> Iterator[Stored]:
    """The worst of those that are live, or have something open."""
    return map(_stored, connection.execute(_WORST_FIRST.where(missions.c.exported_until > now).limit(limit)))


def count_by_level(connection: Connection, exported_at: float | None = None) -> dict[int, int]:
    """Of all missions, or of those whose series would be exported at that time."""
    query = select(missions.c.level, func.count()).group_by(missions.c.level)
    if exported_at is not None:
        query = query.where(missions.c.exported_until > exported_at)
    return dict(connection.execute(query).all())


def mission_counts(connection: Connection) -> Sequence[AnyRow]:
    columns = missions.c["posts", "read", "revisions", "criteria", "active_hours", "labels"]
    return connection.execute(select(*columns)).all()


def finished_episodes(connection: Connection, of: Sequence[Stored], limit: int) -> dict[int, list[Episode]]:
    """The latest of each mission, by its id."""
    found: dict[int, list[Episode]] = defaultdict(list)
    for stored in of:
        if stored.mission.episodes.last_id > len(stored.mission.episodes.open):
            bodies = connection.scalars(_LATEST_EPISODES, {"mission": stored.id, "limit": limit})
            found[stored.id] = [load_episode(body) for body in bodies.all()]
    return found


def find_episode(connection: Connection, stored: Stored, episode_id: int) -> Episode | None:
    for episode in stored.mission.episodes.open.values():
        if episode.id == episode_id:
            return episode
    where = (episodes.c.mission_id == stored.id) & (episodes.c.id == episode_id)
    body = connection.scalar(select(episodes.c.body).where(where))
    return load_episode(body) if body else None


def entries_at(connection: Connection, mission_id: int, seqs: Collection[int]) -> list[Entry]:
    query = ENTRY.where(events.c.mission_id == mission_id, events.c.seq.in_(seqs)).order_by(events.c.seq)
    return [to_entry(row) for row in connection.execute(query)]


def latest_entries(
    connection: Connection,
    mission_id: int,
    limit: int,
    *,
    before: int | None = None,
    marks: int | None = None,
) -> list[Entry]:
    """Latest first. With `marks`, only posts: those that have one of these bits, or for 0 all of them."""
    query = ENTRY.where(events.c.mission_id == mission_id).order_by(events.c.seq.desc()).limit(limit)
    if before is not None:
        query = query.where(events.c.seq < before)
    if marks:
        query = query.where(
            MARKED if marks & REVISION else RARELY_MARKED, events.c.marks.bitwise_and(marks) > 0
        )
    elif marks is not None:
        query = query.where(events.c.record.is_not(None))
    return [to_entry(row) for row in connection.execute(query)]


def entry_pages(
    connection: Connection, mission_id: int, after: int = 0, size: int = 1000
) -> Iterator[list[Entry]]:
    """A mission's whole log, in order."""
    query = ENTRY.where(events.c.mission_id == mission_id).order_by(events.c.seq).limit(size)
    while page := [to_entry(row) for row in connection.execute(query.where(events.c.seq > after))]:
        after = page[-1].seq
        yield page


def latest_dead_letters(connection: Connection, limit: int, before: int | None) -> Sequence[AnyRow]:
    query = select(dead_letters).order_by(dead_letters.c.id.desc()).limit(limit)
    return connection.execute(query if before is None else query.where(dead_letters.c.id < before)).all()
