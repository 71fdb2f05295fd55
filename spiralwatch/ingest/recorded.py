"""Recorded events: their times, and running them through the pipeline with no server."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from spiralwatch.events import BadEvent
from spiralwatch.ingest.files import Record

if TYPE_CHECKING:
    from spiralwatch.health.reader import Reader
    from spiralwatch.settings import Settings

_BATCH_EVENTS = 2000
_LOOK_AHEAD = 100_000  # records, for a mission's first time


def with_times(records: Iterable[Record]) -> Iterator[Record]:
    """An event with no time, or one in the future, takes that of its mission's event before it.

    Those that come before any time take the mission's first. Where it has none, they keep none.
    """
    latest: dict[str, float | None] = {}
    waiting: list[Record] = []
    untimed: dict[str, list[Record]] = {}
    for record in records:
        event = record.event
        if not isinstance(event, BadEvent):
            if event.ts is not None and event.ts <= time.time():
                latest[event.mission] = event.ts
                for _where, earlier in untimed.pop(event.mission, ()):
                    earlier.ts = event.ts  # type: ignore[union-attr]
            elif event.mission in latest:
                event.ts = latest[event.mission]
            else:
                event.ts = None
                untimed.setdefault(event.mission, []).append(record)
        waiting.append(record)
        if len(waiting) > _LOOK_AHEAD:
            latest |= dict.fromkeys(untimed)
            untimed.clear()
        if not untimed:
            yield from waiting
            waiting.clear()
    yield from waiting


@contextlib.contextmanager
def analyse(
    records: Iterable[Record], settings: "Settings", report: Callable[[str, object], None]
) -> Iterator[tuple["Reader", list[str]]]:
    """The records' missions, in order, and a reader whose clock for each is its latest time. Pages nobody."""
    from spiralwatch.health.reader import Reader
    from spiralwatch.pipeline import Pipeline
    from spiralwatch.store.database import chunks, scratch_database

    names: dict[str, None] = {}
    started = time.time()
    with scratch_database() as database:
        # Events with no time at all share one, so that how long the reading takes changes nothing.
        pipeline = Pipeline(database, settings.offline(), clock=lambda: started)
        for batch in chunks(with_times(records), _BATCH_EVENTS):
            receipt = pipeline.ingest([record.event for record in batch], "file")
            for rejection in receipt.rejected:
                report(batch[rejection.index].where, rejection.error)
            names |= dict.fromkeys(r.event.mission for r in batch if not isinstance(r.event, BadEvent))
        reader = Reader(database, settings, clock=None)
        yield reader, [name for name in names if reader.has(name)]
