"""From Kafka's records to one transaction of the pipeline."""

import logging
from collections.abc import Sequence
from typing import Protocol

from spiralwatch.detectors.posts import needs_reading
from spiralwatch.events import BadEvent, Event, Post
from spiralwatch.events.documents import decode_event, split_body
from spiralwatch.pipeline import Origin, Pipeline
from spiralwatch.store.database import Unavailable

log = logging.getLogger(__name__)

# A batch is short enough that the event behind it still pages within a second.
BATCH_RECORDS = 4000
_BATCH_BYTES = 8 * 2**20
_POSTS_TO_READ = 32
_CHARS_TO_READ = 16_000


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int | None  # in milliseconds
    key: bytes | None
    value: bytes | None


def store_some(pipeline: Pipeline, records: Sequence[Record]) -> int:
    """Commits as many of the first records as make a batch, and says how many. Raises `Unavailable`."""
    items: list[Event | BadEvent] = []
    origins: list[Origin] = []
    taken = size = posts = chars = 0
    for record in records:
        taken += 1
        if not (value := record.value):  # a tombstone, or nothing at all
            continue
        stamp = record.timestamp or 0
        # With the time, a topic that was deleted and made again has places of its own.
        place = f"{record.topic}/{record.partition}/{record.offset}@{stamp}"
        arrived_at = stamp / 1000 if stamp > 0 else None
        item = decode_event(value)
        for suffix, event, payload in _unpack(value) if isinstance(item, BadEvent) else (("", item, value),):
            items.append(event)
            origins.append(Origin(place + suffix, arrived_at, payload))
            if type(event) is Post and needs_reading(event):
                posts += 1
                chars += len(event.text)
        size += len(value)
        if size >= _BATCH_BYTES or posts >= _POSTS_TO_READ or chars >= _CHARS_TO_READ:
            break
    if items:
        _store(pipeline, items, origins)
    return taken


def _unpack(value: bytes) -> list[tuple[str, Event | BadEvent, bytes]]:
    """A value that is not one plain event is read as a request's body is: an array, lines, a byte-order mark."""
    pieces = [(f"#{n}", decode_event(piece), bytes(piece)) for n, piece in enumerate(split_body(value))]
    if pieces and all(isinstance(event, BadEvent) for _suffix, event, _payload in pieces):
        return [("", pieces[0][1], value)]  # one letter for a record of rubbish, however many lines it has
    return pieces


def _store(pipeline: Pipeline, items: list[Event | BadEvent], origins: list[Origin]) -> None:
    """Whatever an event does to its batch, it costs only itself, and never stalls a partition."""
    try:
        pipeline.ingest(items, "kafka", origins)
    except Unavailable:
        raise
    except Exception:
        if half := len(items) // 2:
            _store(pipeline, items[:half], origins[:half])
            _store(pipeline, items[half:], origins[half:])
        else:
            log.exception("refused the record %s, which could not be stored", origins[0].place)
            refusal = BadEvent("spiralwatch failed to store this event; its log has the details")
            pipeline.ingest([refusal], "kafka", origins)
