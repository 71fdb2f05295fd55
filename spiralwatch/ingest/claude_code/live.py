"""Storing the events of one hook."""

from collections.abc import Sequence

from spiralwatch.events import Event, Gate, MissionChange, Post
from spiralwatch.ingest.claude_code.broadcasts import Broadcasts
from spiralwatch.pipeline.pipeline import Pipeline
from spiralwatch.pipeline.work import Work
from spiralwatch.store.reads import latest_entries

_LOOK_BACK_EVENTS = 300


def store(pipeline: Pipeline, events: Sequence[Event]) -> None:
    """Raises `BadEvent` or `Unavailable`. The mission's lock lets workers fold a broadcast between them."""
    readings = [pipeline.classifier.read([e.text])[0] if isinstance(e, Post) else None for e in events]
    with pipeline.work("claude_code") as work:
        # Every tool call of every session closes a gate, which is no reason to list the session.
        work.lock({event.mission for event in events}, create=not all(map(_only_ends, events)))
        for event, reading in zip(events, readings, strict=True):
            if event.mission in work.held and not (isinstance(event, Post) and _is_copy(event, work)):
                work.append(event, reading=reading)


def _only_ends(event: Event) -> bool:
    return isinstance(event, MissionChange) or (isinstance(event, Gate) and event.state == "closed")


def _is_copy(post: Post, work: Work) -> bool:
    broadcasts = Broadcasts()
    for entry in reversed(latest_entries(work.connection, work.held[post.mission].id, _LOOK_BACK_EVENTS)):
        if isinstance(entry.event, Post):
            broadcasts.is_copy(entry.event, entry.ts)
    return broadcasts.is_copy(post, work.now)
