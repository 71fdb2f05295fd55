"""The end of a mission's log, cut to a number of events and of bytes before any of it is loaded."""

from typing import Literal, NamedTuple

from sqlalchemy import ColumnExpressionArgument, Connection, bindparam, func, select

from spiralwatch.detectors.archive import Entry
from spiralwatch.store.archive import ENTRY, to_entry
from spiralwatch.store.tables import MARKED, events, missions

LARGEST_EVENT_BYTES = 100_000  # a larger one is passed over
LOOK_BACK_EVENTS = 20_000

Kind = Literal["posts", "marked posts", "others"]
_SIZE = func.length(events.c.body)
_OF_KIND: dict[str, ColumnExpressionArgument[bool]] = {
    "posts": events.c.record.is_not(None),
    "marked posts": MARKED,
    "others": events.c.record.is_(None),
}
_OF_MISSION = events.c.mission_id == bindparam("mission")
_BETWEEN = (_OF_MISSION, events.c.seq.between(bindparam("first"), bindparam("last")))
_WHERE = {kind: (*_BETWEEN, where, _SIZE <= LARGEST_EVENT_BYTES) for kind, where in _OF_KIND.items()}
_SIZES = {
    kind: select(events.c.seq, _SIZE).where(*where).order_by(events.c.seq.desc()).limit(bindparam("limit"))
    for kind, where in _WHERE.items()
}
_ENTRIES = {kind: ENTRY.where(*where).order_by(events.c.seq) for kind, where in _WHERE.items()}
_LOG_BYTES = select(func.sum(_SIZE)).where(_OF_MISSION)
_ARRIVED_AT = select(missions.c.arrived_at).where(missions.c.id == bindparam("mission"))


class Stretch(NamedTuple):
    entries: list[Entry]  # in order
    first: int  # it has every event of its kind from this one on


def latest(
    connection: Connection, mission_id: int, last: int, kind: Kind, most_events: int, most_bytes: int
) -> Stretch:
    bounds = {"mission": mission_id, "first": max(1, last - LOOK_BACK_EVENTS + 1), "last": last}
    sizes = connection.execute(_SIZES[kind], bounds | {"limit": most_events + 1}).all()
    for count, (seq, size) in enumerate(sizes):
        most_bytes -= size
        if most_bytes < 0 or count == most_events:
            bounds["first"] = seq + 1
            break
    found = connection.execute(_ENTRIES[kind], bounds).all() if sizes else ()
    return Stretch([to_entry(row) for row in found], bounds["first"])


def log_bytes(connection: Connection, mission_id: int) -> int:
    """Takes as long as the log is."""
    return connection.scalar(_LOG_BYTES, {"mission": mission_id}) or 0


def arrived_at(connection: Connection, mission_id: int) -> float | None:
    arrived: float | None = connection.scalar(_ARRIVED_AT, {"mission": mission_id})
    return arrived
