"""Recorded events in batches, each at the moment that it is due."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from spiralwatch.client.transport import BATCH_EVENTS
from spiralwatch.events import Event, Post

# Few enough that a progress bar moves while the service reads them.
_BATCH_POSTS = 1000


class Line(NamedTuple):
    where: str
    event: Event


class Pace:
    """When each event is due, in seconds from the start of the replay.

    A mission's clock starts with its first event, so the weeks between two recordings cost no time.
    """

    def __init__(self, speed: float, now: float) -> None:
        self._speed, self._now = speed, now
        self._due_s = 0.0
        self._offsets_s: dict[str, float] = {}

    def due_s(self, event: Event) -> float:
        if event.ts is not None and event.ts <= self._now:  # one in the future counts as left out
            recorded_s = event.ts / self._speed
            offset_s = self._offsets_s.setdefault(event.mission, self._due_s - recorded_s)
            self._due_s = max(self._due_s, recorded_s + offset_s)
        return self._due_s


def batches(
    lines: Iterable[Line], speed: float | None, sleep: Callable[[float], None] = time.sleep
) -> Iterator[list[Line]]:
    """With no `speed`, every event is due at once."""
    pace = Pace(speed, time.time()) if speed else None
    started = None
    batch: list[Line] = []
    posts = 0
    for line in lines:
        if pace:
            started = started or time.monotonic()
            due = started + pace.due_s(line.event)
            if batch and due > time.monotonic():
                yield batch
                batch, posts = [], 0
            if (wait_s := due - time.monotonic()) > 0:
                sleep(wait_s)
        batch.append(line)
        posts += type(line.event) is Post
        if len(batch) >= BATCH_EVENTS or posts >= _BATCH_POSTS:
            yield batch
            batch, posts = [], 0
    if batch:
        yield batch
