"""Recorded events, from files."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from spiralwatch.events import BadEvent, Event
from spiralwatch.events.documents import decode_event, split_stream


class Record(NamedTuple):
    where: str  # such as `team.jsonl:12`
    event: Event | BadEvent


def read_paths(paths: Iterable[Path]) -> Iterator[Record]:
    """Every event of the files, in order. A problem is a record too, and costs only itself."""
    for path in paths:
        with path.open("rb") as stream:
            for line, piece in split_stream(stream):
                yield Record(f"{path}:{line}", decode_event(piece))
