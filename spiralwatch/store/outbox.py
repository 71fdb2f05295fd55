"""Notifications that wait for a receiver. A worker claims a row by moving its `due_at` ahead."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from spiralwatch.store.missions import load_mission
from spiralwatch.store.tables import fleet, missions, outbox

_row = outbox.c


class Claim(NamedTuple):
    id: int
    dedup_key: str
    body: bytes
    attempts: int  # since the last success, this one included
    sent_at: float | None


def take_turns(connection: Connection) -> None:
    """Until the transaction ends, no other worker claims anything."""
    connection.execute(select(fleet.c.uid).with_for_update())


def due(connection: Connection, receiver: str, now: float, most: int, busy: Collection[int]) -> list[Claim]:
    """At most one row of each episode: its oldest unsent one, or else the one to repeat. New rows come first."""
    other = outbox.alias().c
    same_episode = (other.receiver == receiver) & (other.dedup_key == _row.dedup_key)
    is_being_repeated = (other.attempts > 0) & (other.due_at > now)
    has_to_wait = exists().where(
        same_episode, other.id < _row.id, other.sent_at.is_(None) | is_being_repeated
    )
    is_outdated = _row.sent_at.is_not(None) & exists().where(same_episode, other.id > _row.id)
    query = (
        select(_row.id, _row.dedup_key, _row.body, _row.attempts + 1, _row.sent_at)
        .where(
            _row.receiver == receiver, _row.due_at <= now, _row.id.not_in(busy), ~has_to_wait, ~is_outdated
        )
        .order_by(_row.sent_at.is_not(None), _row.attempts > 0, _row.due_at, _row.id)
    )
    return [Claim(*row) for row in connection.execute(query.limit(most))]


def claim(connection: Connection, receiver: str, rows: list[Claim], until: float) -> None:
    for row in rows:
        earlier = (_row.receiver == receiver) & (_row.dedup_key == row.dedup_key) & (_row.id < row.id)
        connection.execute(outbox.delete().where(earlier, _row.sent_at.is_not(None)))
        connection.execute(
            outbox.update().where(_row.id == row.id).values(attempts=row.attempts, due_at=until)
        )


def extend(connection: Connection, ids: Collection[int], until: float) -> None:
    connection.execute(outbox.update().where(_row.id.in_(ids)).values(due_at=until))


def retry(connection: Connection, row: Claim, at: float) -> None:
    still_ours = (_row.id == row.id) & (_row.attempts == row.attempts)
    connection.execute(outbox.update().where(still_ours).values(due_at=at))


def repeat(connection: Connection, row: Claim, sent_at: float, at: float) -> None:
    connection.execute(
        outbox.update().where(_row.id == row.id).values(sent_at=sent_at, attempts=0, due_at=at)
    )


def remove(connection: Connection, row: Claim) -> None:
    connection.execute(outbox.delete().where(_row.id == row.id))


def remove_abandoned(connection: Connection, configured: Collection[str], before: float) -> int:
    """Rows of other receivers. Another worker may have those configured, but would not leave them overdue."""
    return connection.execute(
        outbox.delete().where(_row.receiver.not_in(configured), _row.due_at < before)
    ).rowcount


def is_announced(connection: Connection, mission: str, dedup_key: str) -> bool:
    """Whether the last that anyone was told of the episode is that it fires."""
    state = connection.scalar(select(missions.c.state).where(missions.c.name == mission))
    episodes = load_mission(state).episodes.open.values() if state else ()
    return any(episode.announced and episode.dedup_key == dedup_key for episode in episodes)
