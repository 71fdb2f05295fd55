"""What a gate and the service say to each other.

A slot is a list of facts: an entity's type and observations, an entity's relations, or a key's one value.
"""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from spiralwatch import limits
from spiralwatch.errors import SpiralwatchError
from spiralwatch.events import BadEvent

PROPOSALS_PATH = "/v1/guard/proposals"
ADDITIONS_PATH = "/v1/guard/additions"
WRITES_PATH = "/v1/guard/writes"
RELATIONS_SUFFIX = " → relations"
MOST_EVIDENCE = 100

# Authors that are not agents.
FOUND = "(before the gate)"
OUTSIDE = "(outside the gate)"
GATE = "(write gate)"

_NAME = r"\A(?=\s*\S)[^\x00]*\Z"
Name = Annotated[str, Meta(max_length=limits.NAME_CHARS, pattern=_NAME)]
SlotName = Annotated[str, Meta(max_length=limits.SLOT_CHARS, pattern=_NAME)]
Strings = Annotated[tuple[Annotated[str, Meta(max_length=2000)], ...], Meta(max_length=MOST_EVIDENCE)]
Shape = Literal["entity", "relations", "value"]
Facts = list[Any]
Outcome = Literal["pass", "unconfirmed", "held", "too_deep", "locked", "frozen"]


class Grounds(msgspec.Struct, omit_defaults=True, frozen=True):
    """What an agent says for its write."""

    justification: Annotated[str, Meta(max_length=20_000)] | None = None
    evidence: Strings = ()
    trace_hash: Name | None = None
    supersedes: Strings = ()  # ids of the writes that it has been told of, and overrides knowingly

    @property
    def is_argued(self) -> bool:
        return bool(self.justification or self.evidence or self.supersedes)


class Change(msgspec.Struct, omit_defaults=True):
    slot: SlotName
    shape: Shape
    before: Facts
    after: Facts
    asked: Facts | None = None  # what the call would create, if the slot were not there already
    cascade: bool = False  # it only follows from another slot's deletion


class Write(msgspec.Struct, omit_defaults=True):
    """One call to the memory server, before or after it is made."""

    id: Annotated[str, Meta(max_length=100, pattern=r"\A[\w-]+\Z")]
    at: Annotated[float, Meta(ge=0, le=2**37)]
    agent: Name
    changes: Annotated[list[Change], Meta(max_length=limits.LIST_ITEMS)]
    grounds: Grounds = Grounds()
    observed: bool = False  # made without asking


class Proposal(msgspec.Struct, omit_defaults=True):
    mission: Name
    write: Write
    unreported: list[Write] = []  # earlier writes whose report may still be on its way
    as_person: bool = False


class Verdict(msgspec.Struct):
    outcome: Outcome
    message: str = ""  # for the agent
    # What the gate has to bring slots to: after a call that passes, or in place of one that does not.
    amendments: list[Change] = []


class Report(msgspec.Struct):
    mission: Name
    writes: list[Write]


class ReportReceipt(msgspec.Struct):
    refused: list[str]  # the cause for each change that could not be stored


class BadName(BadEvent, SpiralwatchError):
    pass


def check_name(text: str, what: str, most_chars: int = limits.NAME_CHARS) -> None:
    """In plain words, where the types above would quote their pattern."""
    if len(text) > most_chars or not re.match(_NAME, text):
        raise BadName(f"{what} may not be blank, hold NUL or be longer than {most_chars:,} characters")


def is_type(fact: Any) -> bool:
    """An entity's type is the one fact of it that is not a string."""
    return isinstance(fact, dict) and fact.keys() == {"entityType"}


def value_of(shape: Shape, facts: Facts) -> Any:
    """The slot as a `memory_write` shows it."""
    if not facts:
        return None
    if shape == "value":
        return facts[0]
    if shape == "relations":
        return {"relations": facts}
    kind = next((fact["entityType"] for fact in facts if is_type(fact)), "")
    return {"entityType": kind, "observations": [fact for fact in facts if not is_type(fact)]}
