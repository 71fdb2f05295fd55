"""The event types, in their clean form. `clean.py` gets there from what people send."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from spiralwatch import limits

Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARS)]
Slot = Annotated[str, Meta(min_length=1, max_length=limits.SLOT_CHARS)]
Names = Annotated[tuple[Name, ...], Meta(max_length=limits.LIST_ITEMS)]
PostKind = Literal["message", "finding", "ruling", "correction", "retraction", "concession"]
Outcome = Literal["approved", "rejected", "timed_out", "cancelled"]


class BadEvent(ValueError):
    """An event that is refused. The message names the cause, and is shown to whoever sent it."""


class _Event(msgspec.Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    mission: Name
    id: Name | None = None
    ts: float | None = None  # Unix seconds, as the sender stated it
    more_follows: bool = False  # from a replay that pauses; it holds the mission's pages, and is not stored


class Post(_Event, tag="post", kw_only=True):
    agent: Name
    text: str
    channel: Name | None = None
    thread: Name | None = None
    reply_to: Name | None = None
    to: Name | None = None  # the one teammate that a direct message is for
    role: Literal["agent", "human"] = "agent"
    kind: PostKind | None = None
    supersedes: Name | None = None
    concedes_to: Name | None = None
    derived_from: Names = ()


class MemoryWrite(_Event, tag="memory_write", kw_only=True):
    agent: Name
    slot: Slot
    value: Any  # None deletes
    derived_from: Names = ()
    justification: str | None = None
    trace_hash: Name | None = None
    evidence: Annotated[tuple[str, ...], Meta(max_length=limits.LIST_ITEMS)] = ()


class Gate(_Event, tag="gate", kw_only=True):
    gate: Name
    state: Literal["opened", "closed"]
    kind: Name | None = None
    agent: Name | None = None
    waits_on: Name | None = None  # who has to answer
    blocking: bool = True
    outcome: Outcome | None = None


class Criterion(_Event, tag="criterion", kw_only=True):
    criterion: Annotated[str, Meta(min_length=1)]


class Marker(_Event, tag="marker", kw_only=True):
    name: Name


class MissionChange(_Event, tag="mission", kw_only=True):
    state: Literal["started", "completed"]
    labels: Annotated[dict[Name, str], Meta(max_length=limits.MISSION_LABELS)] = {}


class Label(_Event, tag="label", kw_only=True):
    """A verdict on a post. A field that is left out stays as it was."""

    post: Name
    revision: Literal["none", "correction", "retraction"] | None = None
    target: Literal["own", "other"] | None = None
    concession: bool | None = None
    warranted: bool | None = None
    by: Literal["person", "judge"] = "person"


class SlotChange(_Event, tag="slot", kw_only=True):
    """A decision about a slot, by a person or by the write gate."""

    slot: Slot
    state: Literal["accepted", "exempted", "watched", "locked", "unlocked"]
    reason: str | None = None


Event = Post | MemoryWrite | Gate | Criterion | Marker | MissionChange | Label | SlotChange

# Sorted keys make equal events equal bytes.
encode_event = msgspec.json.Encoder(order="deterministic").encode
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
load_event = _decoder.decode
