"""A mission's archive in SQL: loaded for the batch that needs it, and saved with that batch."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Insert, bindparam, select

from spiralwatch.detectors.archive import LOOK_BACK_POSTS, Archive, Entry, RowKey, Space, T
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.events import Event, encode_event, load_event
from spiralwatch.store.bulk import Bulk, BulkInsert, binary_keys
from spiralwatch.store.database import chunks, insert_into
from spiralwatch.store.tables import CONCESSION, REVISION, UNREAD, events, rows

encode = msgspec.json.Encoder().encode
load_record = msgspec.json.Decoder(PostRecord).decode

ENTRY = select(events.c.seq, events.c.ts, events.c.body, events.c.record)
_ENTRIES_BY_KEY = ENTRY.add_columns(events.c.key).where(events.c.key.in_(binary_keys()))
_ENTRY_AT = ENTRY.where(events.c.mission_id == bindparam("mission"), events.c.seq == bindparam("at"))
_ROWS_BY_KEY = select(rows).where(rows.c.key.in_(binary_keys()))
_LOOK_BACK_EVENTS = 5000  # a team that only writes memory must not make the search for posts long
_POSTS_BEFORE = (
    select(events.c.record)
    .where(events.c.mission_id == bindparam("mission"), events.c.record.is_not(None))
    .where(events.c.seq < bindparam("before"), events.c.seq >= bindparam("before") - _LOOK_BACK_EVENTS)
    .order_by(events.c.seq.desc())
    .limit(LOOK_BACK_POSTS)
)
_SEQ_REF = re.compile(r"~([0-9]{1,15})")
_LONGEST_KEY = 100
ID, ORIGIN = "", "k"  # the spaces of events' keys


def to_entry(row: Sequence[Any]) -> Entry:
    """From a row that starts with the columns of `ENTRY`."""
    return Entry(row[0], row[1], load_event(row[2]), row[3] and load_record(row[3]))


def marks_of(record: PostRecord) -> int:
    return (
        REVISION * (record.revision != "none")
        + CONCESSION * record.concession
        + UNREAD * (record.position is None)
    )


def key_prefix(mission_id: int) -> bytes:
    return mission_id.to_bytes(6)


def rows_of(mission_id: int) -> ColumnElement[bool]:
    return (rows.c.key >= key_prefix(mission_id)) & (rows.c.key < key_prefix(mission_id + 1))


class SqlArchive(Archive):
    def __init__(self, connection: Connection, mission_id: int, before: int | None = None) -> None:
        """With `before`, the log ends before that sequence number."""
        super().__init__()
        self.mission_id = mission_id
        self._before = before
        self.is_new = before == 1  # so nothing is stored that could be loaded
        self.origins: set[str] = set()  # the places in Kafka whose events, which have no id, are here
        self.origin_keys: dict[int, bytes] = {}  # of those that were added, by sequence number
        self._connection = connection
        self._prefix = key_prefix(mission_id)
        self._earlier_posts: dict[int, list[PostRecord]] = {}

    def key(self, space: str, name: str) -> bytes:
        """For an event, the space is `ID` or `ORIGIN`."""
        key = f"{space}\0{name}".encode()
        return self._prefix + (
            key if len(key) <= _LONGEST_KEY else hashlib.blake2b(key, digest_size=20).digest()
        )

    def note_origin(self, seq: int, origin: str) -> None:
        self.origins.add(origin)
        self.origin_keys[seq] = self.key(ORIGIN, origin)

    def load_row(self, space: Space[T], key: str) -> T | None:
        if self.is_new:
            return None
        found = self._connection.execute(_ROWS_BY_KEY, {"keys": [self.key(space.name, key)]}).first()
        return space.decode(found.value) if found else None

    def fetch(self, keys: Iterable[RowKey]) -> None:
        prefetch = Prefetch()
        for key in keys:
            prefetch.row(self, key)
        prefetch.load(self._connection)

    def load_event(self, seq: int) -> Event | None:
        entry = self._entry_at(seq)
        return entry.event if entry else None

    def _entry_at(self, seq: int) -> Entry | None:
        found = self._connection.execute(_ENTRY_AT, {"mission": self.mission_id, "at": seq}).first()
        return to_entry(found) if found else None

    def load_entry(self, ref: str) -> Entry | None:
        entry = None if self.is_new else self._find_entry(ref)
        return entry if entry and (self._before is None or entry.seq < self._before) else None

    def _find_entry(self, ref: str) -> Entry | None:
        if found := self._connection.execute(_ENTRIES_BY_KEY, {"keys": [self.key(ID, ref)]}).first():
            return to_entry(found)
        if seq := _SEQ_REF.fullmatch(ref):
            entry = self._entry_at(int(seq[1]))
            return entry if entry and entry.record and entry.record.ref == ref else None
        return None

    def load_posts_before(self, seq: int) -> Iterable[PostRecord]:
        if not self.is_new and seq not in self._earlier_posts:
            found = self._connection.scalars(_POSTS_BEFORE, {"mission": self.mission_id, "before": seq})
            self._earlier_posts[seq] = [load_record(record) for record in found.all()]
        return self._earlier_posts.get(seq, ())


class Prefetch:
    """Collects what a batch will read, across its missions, and loads it in two queries."""

    def __init__(self) -> None:
        self._events: dict[bytes, tuple[SqlArchive, str, str]] = {}
        self._rows: dict[bytes, tuple[SqlArchive, RowKey]] = {}

    def entry(self, archive: SqlArchive, ref: str) -> None:
        if ref not in archive.entries and not archive.is_new and ref[0] != "~":
            archive.entries[ref] = None
            self._events[archive.key(ID, ref)] = archive, ID, ref

    def origin(self, archive: SqlArchive, origin: str) -> None:
        if not archive.is_new:
            self._events[archive.key(ORIGIN, origin)] = archive, ORIGIN, origin

    def row(self, archive: SqlArchive, key: RowKey) -> None:
        if key not in archive.rows and not archive.is_new:
            archive.rows[key] = None
            self._rows[archive.key(key[0].name, key[1])] = archive, key

    def load(self, connection: Connection) -> None:
        for keys in chunks(self._events):
            for found in connection.execute(_ENTRIES_BY_KEY, {"keys": keys}).all():
                archive, space, name = self._events[found.key]
                if space == ID:
                    archive.entries[name] = to_entry(found)
                else:
                    archive.origins.add(name)
        for keys in chunks(self._rows):
            for key, value in connection.execute(_ROWS_BY_KEY, {"keys": keys}).all():
                archive, row_key = self._rows[key]
                archive.rows[row_key] = row_key[0].decode(value)


def _upsert_row(connection: Connection) -> Insert:
    insert = insert_into(connection, rows)
    return insert.on_conflict_do_update(index_elements=["key"], set_={"value": insert.excluded.value})


_PUT_ROWS = Bulk(_upsert_row, ["key", "value"])
_ADD_EVENTS = BulkInsert(events)


def save_events(connection: Connection, archives: Sequence[SqlArchive]) -> None:
    """A mission's events go in together, which keeps them near each other on the disk."""
    added = [
        (
            archive.mission_id,
            seq,
            archive.key(ID, event.id) if event.id else archive.origin_keys.get(seq),
            ts,
            marks_of(record) if record else 0,
            record and encode(record),
            encode_event(event),
        )
        for archive in archives
        for seq, ts, event, record in archive.added
    ]
    _ADD_EVENTS.execute(connection, added)


def save_changes(connection: Connection, archives: Sequence[SqlArchive]) -> None:
    """The rows that changed, and the posts that were relabelled."""
    changed = [
        (archive.key(space.name, name), archive.rows[space, name])
        for archive in archives
        for space, name in archive.changed_rows
    ]
    _PUT_ROWS.execute(connection, [(key, encode(row)) for key, row in changed if row is not None])
    for keys in chunks(key for key, row in changed if row is None):
        connection.execute(rows.delete().where(rows.c.key.in_(keys)))
    relabelled = [
        {"mission": archive.mission_id, "at": seq, "marks": marks_of(record), "record": encode(record)}
        for archive in archives
        for seq, record in archive.relabelled.items()
    ]
    if relabelled:
        where = (events.c.mission_id == bindparam("mission")) & (events.c.seq == bindparam("at"))
        connection.execute(events.update().where(where), relabelled)
