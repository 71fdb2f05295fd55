"""What grows with a mission: its events, and keyed rows. Detectors reach them only through this."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from spiralwatch.detectors.posts import PostRecord, ref_of
from spiralwatch.events import Event

T = TypeVar("T")
LOOK_BACK_POSTS = 50


class Space(Generic[T]):
    """One kind of row. The name is part of the stored key."""

    def __init__(self, name: str, row_type: type[T]) -> None:
        self.name = name
        self.decode = msgspec.json.Decoder(row_type).decode


class Entry(NamedTuple):
    """An event in a mission's log."""

    seq: int
    ts: float  # when it counts as having happened
    event: Event
    record: PostRecord | None


RowKey = tuple[Space[Any], str]


class Archive:
    """Holds everything in memory. The store's subclass fills in the `load_` methods, and saves the changes."""

    def __init__(self) -> None:
        self.rows: dict[RowKey, Any] = {}
        self.changed_rows: set[RowKey] = set()
        self.entries: dict[str, Entry | None] = {}  # by reference
        self.added: list[Entry] = []
        self.relabelled: dict[int, PostRecord] = {}

    def get(self, space: Space[T], key: str) -> T | None:
        """A change to the row is kept only if it is `put` back."""
        if (space, key) not in self.rows:
            self.rows[space, key] = self.load_row(space, key)
        return cast("T | None", self.rows[space, key])

    def put(self, space: Space[T], key: str, row: T | None) -> None:
        """None deletes."""
        self.rows[space, key] = row
        self.changed_rows.add((space, key))

    def fetch(self, keys: Iterable[RowKey]) -> None:
        """These rows are about to be read, which is quicker together."""

    def event_at(self, seq: int) -> Event | None:
        if self.added and seq >= self.added[0].seq:
            return self.added[seq - self.added[0].seq].event
        return self.load_event(seq)

    def entry(self, ref: str) -> Entry | None:
        if ref not in self.entries:
            self.entries[ref] = self.load_entry(ref)
        return self.entries[ref]

    def post(self, ref: str | None) -> PostRecord | None:
        entry = self.entry(ref) if ref else None
        return entry.record if entry else None

    def add(self, entry: Entry) -> None:
        self.added.append(entry)
        if entry.event.id or entry.record:
            self.entries[ref_of(entry.event, entry.seq)] = entry

    def posts_before(self, seq: int) -> Iterator[PostRecord]:
        """The posts before an event, latest first: at least `LOOK_BACK_POSTS`, where there are that many."""
        if self.added:
            first = self.added[0].seq
            for index in range(min(seq - first, len(self.added)) - 1, -1, -1):
                if record := self.added[index].record:
                    yield record
            seq = min(seq, first)
        for record in self.load_posts_before(seq):
            yield self.relabelled.get(record.seq, record)

    def load_row(self, space: Space[T], key: str) -> T | None:
        return None

    def load_event(self, seq: int) -> Event | None:
        return None

    def load_entry(self, ref: str) -> Entry | None:
        return None

    def load_posts_before(self, seq: int) -> Iterable[PostRecord]:
        return ()
