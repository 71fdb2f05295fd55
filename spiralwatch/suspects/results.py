"""What is suspected of a mission, as people and programs read it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal


@dataclass(slots=True)
class Quote:
    """The passage of a post or a write that a suspicion rests on."""

    id: str
    seq: int
    at: datetime
    agent: str
    text: str
    number: int | None  # of a post
    slot: str | None  # of a write


@dataclass(slots=True)
class SuspectedResidue:
    claim: Quote
    retraction: Quote
    writes: list[Quote]  # one for each slot that still holds the claim
    notice: str


@dataclass(slots=True)
class Resurfaced:
    claim: Quote
    retraction: Quote
    again: Quote
    by: Literal["text", "provenance"]


@dataclass(slots=True)
class SharedSource:
    """Agents who agree, and whose declared provenance has one root."""

    source: str
    origin: Quote | None  # None where the source is no event of the mission
    retracted: bool
    agents: list[str]
    statements: list[Quote]  # one for each agent


@dataclass(slots=True)
class Suspects:
    """Each list is latest first."""

    residue: list[SuspectedResidue] = field(default_factory=list)
    resurfaced: list[Resurfaced] = field(default_factory=list)
    shared_sources: list[SharedSource] = field(default_factory=list)
    from_event: int = 1  # the first that was searched; above 1, the mission is longer than the search
