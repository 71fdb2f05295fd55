"""Posts that wait for the LLM judge, and the requests that count against its budget."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, exists, func, select

from spiralwatch.detectors.archive import Entry
from spiralwatch.store.archive import ENTRY, to_entry
from spiralwatch.store.tables import UNREAD, events, judge_queue

_row = judge_queue.c
_BUDGET_SECONDS = 3600
# Each request is a row of no mission, so that deleting one does not refill the budget.
_NO_MISSION = 0


class Waiting(NamedTuple):
    mission_id: int
    seq: int
    created_at: float  # SQLite may give a deleted mission's id to the next
    attempts: int


def _is(post: Waiting) -> ColumnElement[bool]:
    return (
        (_row.mission_id == post.mission_id) & (_row.seq == post.seq) & (_row.created_at == post.created_at)
    )


def requests_lately(connection: Connection, now: float) -> int:
    return connection.scalar(select(func.count()).where(_row.asked_at > now - _BUDGET_SECONDS)) or 0


def most_doubtful(connection: Connection, now: float, since: float, most: int) -> list[Waiting]:
    """Unread posts, then those nearest to even odds. Of equals, the latest."""
    is_unread = exists().where(
        events.c.mission_id == _row.mission_id,
        events.c.seq == _row.seq,
        events.c.marks.bitwise_and(UNREAD) > 0,
    )
    certainty = case((is_unread, 0), else_=func.abs(_row.confidence - 0.5))
    query = (
        select(*_row["mission_id", "seq", "created_at", "attempts"])
        .where(_row.due_at <= now, _row.created_at >= since)
        .order_by(certainty, _row.created_at.desc(), _row.seq.desc())
    )
    return [Waiting(*row) for row in connection.execute(query.limit(most))]


def load(connection: Connection, post: Waiting) -> Entry | None:
    """None once the post waits no more, as when its mission was deleted."""
    query = ENTRY.where(
        events.c.mission_id == post.mission_id, events.c.seq == post.seq, exists().where(_is(post))
    )
    found = connection.execute(query).first()
    return to_entry(found) if found else None


def claim(connection: Connection, post: Waiting, now: float, until: float) -> bool:
    """Spends one request of the budget. False if another worker was quicker."""
    unclaimed = _is(post) & (_row.attempts == post.attempts) & (_row.due_at <= now)
    update = judge_queue.update().where(unclaimed).values(due_at=until, attempts=post.attempts + 1)
    if not connection.execute(update).rowcount:
        return False
    last = connection.scalar(select(func.max(_row.seq)).where(_row.mission_id == _NO_MISSION)) or 0
    connection.execute(
        judge_queue.insert().values(
            mission_id=_NO_MISSION, seq=last + 1, confidence=0, created_at=now, asked_at=now
        )
    )
    return True


def retry(connection: Connection, post: Waiting, at: float) -> None:
    connection.execute(judge_queue.update().where(_is(post)).values(due_at=at))


def remove(connection: Connection, post: Waiting) -> bool:
    return bool(connection.execute(judge_queue.delete().where(_is(post))).rowcount)


def remove_stale(connection: Connection, now: float, before: float) -> int:
    """How many posts had waited too long."""
    connection.execute(judge_queue.delete().where(_row.asked_at <= now - _BUDGET_SECONDS))
    return connection.execute(
        judge_queue.delete().where(_row.due_at <= now, _row.created_at < before)
    ).rowcount
