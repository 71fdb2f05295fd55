"""What every source uses to turn its own format into events."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple

import msgspec
import xxhash

from spiralwatch.events import BadEvent, Event
from spiralwatch.events.clean import to_event
from spiralwatch.events.documents import parse_json, split_stream

Fields = dict[str, Any]  # an event that has not been checked yet
_LOOK_AHEAD = 100_000  # records, for each mission's last


class Record(NamedTuple):
    where: str  # such as `team.jsonl:12`
    event: Event | BadEvent


def checked(where: str, fields: Fields) -> Record:
    try:
        return Record(where, to_event(fields))
    except BadEvent as problem:
        return Record(where, problem.with_traceback(None))


def unreadable(error: OSError) -> BadEvent:
    return BadEvent(f"cannot be read: {(error.strerror or str(error)).lower()}")


def open_file(path: PurePath) -> BinaryIO:
    return Path(path).open("rb")


def json_values(
    path: PurePath, opened: Callable[[PurePath], BinaryIO] = open_file
) -> Iterator[tuple[str, Any]]:
    """Where each JSON value of a file is, and the value or a `BadEvent`."""
    try:
        with opened(path) as stream:
            for line, piece in split_stream(stream):
                try:
                    yield f"{path}:{line}", parse_json(piece)
                except BadEvent as problem:
                    yield f"{path}:{line}", problem.with_traceback(None)
    except OSError as error:
        yield str(path), unreadable(error)


def dig(value: Any, *keys: str) -> Any:
    """The nested value, or None: other programs' formats change without notice."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def objects_at(value: Any, *keys: str) -> list[Fields]:
    found = dig(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(parts, order="deterministic"))[:24]


class ContentIds:
    """Gives an event an id made of what it says, so that it keeps it wherever it moves in its file.

    Equal events are told apart by counting them. `salt` tells them from those of an earlier file of the
    same name, which only matters where they have no time.
    """

    def __init__(self, salt: str = "") -> None:
        self._salt = salt
        self._untimed: Counter[str] = Counter()
        # Timed events are only counted while the time stays the same, so a long log costs no memory.
        self._timed: Counter[str] = Counter()
        self._ts: float | None = None

    def __call__(self, record: Record) -> Record:
        event = record.event
        if isinstance(event, BadEvent) or event.id is not None:
            return record
        if event.ts is None:
            seen, content = self._untimed, digest(event, self._salt)
        else:
            if event.ts != self._ts:
                self._ts = event.ts
                self._timed.clear()
            seen, content = self._timed, digest(event)
        seen[content] += 1
        return Record(record.where, msgspec.structs.replace(event, id=f"{content}-{seen[content]}"))


def saying_more_follows(records: Iterable[Record], *, to_the_end: bool = True) -> Iterator[Record]:
    """So that the service does not take a pause in a mission's old events for the present, and page.

    A mission whose last event is not among the latest records waits until the service gives up on more.
    """
    latest: deque[Record] = deque()
    for record in records:
        if not isinstance(record.event, BadEvent):
            record.event.more_follows = True
        latest.append(record)
        if len(latest) > _LOOK_AHEAD:
            yield latest.popleft()
    if to_the_end:
        for last in {e.mission: e for _where, e in latest if not isinstance(e, BadEvent)}.values():
            last.more_follows = False
    yield from latest


def time_of(record: Record) -> float:
    """For sorting. Problems come first."""
    return getattr(record.event, "ts", None) or 0.0
