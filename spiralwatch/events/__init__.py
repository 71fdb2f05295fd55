"""The events that a team emits, and how bytes become them."""

from spiralwatch.events.model import (
    BadEvent,
    Criterion,
    Event,
    Gate,
    Label,
    Marker,
    MemoryWrite,
    MissionChange,
    Post,
    SlotChange,
    encode_event,
    load_event,
)

__all__ = [
    "BadEvent",
    "Criterion",
    "Event",
    "Gate",
    "Label",
    "Marker",
    "MemoryWrite",
    "MissionChange",
    "Post",
    "SlotChange",
    "encode_event",
    "load_event",
]
