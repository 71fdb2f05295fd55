"""Queries at the door: which events are already stored, and the letters that could not be."""

import os
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Connection, select

from spiralwatch.store.archive import ID, ORIGIN, SqlArchive
from spiralwatch.store.database import Database, chunks, insert_into
from spiralwatch.store.tables import dead_letters, events, missions, rows
from spiralwatch.text import printable

DEAD_LETTER_BYTES = 64 * 2**10
_PROBE_BYTES = 512 * 2**10


def already_stored(
    connection: Connection, places: Mapping[int, tuple[str, str | None, str | None]]
) -> Iterator[int]:
    """Of events given by mission, id and place in Kafka, the indexes of those whose key is taken."""
    archives: dict[str, SqlArchive] = {}
    for names in chunks({name for name, id_, origin in places.values() if id_ or origin}):
        found = connection.execute(select(missions.c.name, missions.c.id).where(missions.c.name.in_(names)))
        archives |= {name: SqlArchive(connection, mission_id) for name, mission_id in found}
    keys = {
        archives[name].key(*((ID, id_) if id_ else (ORIGIN, origin or ""))): index
        for index, (name, id_, origin) in places.items()
        if name in archives and (id_ or origin)
    }
    for some in chunks(keys):
        yield from (
            keys[key] for key in connection.scalars(select(events.c.key).where(events.c.key.in_(some))).all()
        )


def try_write(database: Database) -> None:
    """Write as much as a batch would, and take it back. Raises `Unavailable`."""
    with database.write() as connection:
        probe = {"key": b"probe", "value": os.urandom(_PROBE_BYTES)}  # no mission's keys start like this
        connection.execute(insert_into(connection, rows).on_conflict_do_nothing(), probe)
    with database.write() as connection:
        connection.execute(rows.delete().where(rows.c.key == probe["key"]))


def add_dead_letters(connection: Connection, letters: Sequence[tuple[str, str, bytes]], now: float) -> None:
    """Each is an origin, an error and a payload. A record that is read again is kept once."""
    if letters:
        values = [
            {"origin": origin, "at": now, "error": printable(error), "payload": payload[:DEAD_LETTER_BYTES]}
            for origin, error, payload in letters
        ]
        connection.execute(insert_into(connection, dead_letters).on_conflict_do_nothing(), values)
