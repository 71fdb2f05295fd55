"""The residue that a mission's summary shows, and its `RetractionResidue` episodes: one for each retracted post."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import msgspec

from spiralwatch.alerts.catalog import RETRACTION_RESIDUE
from spiralwatch.detectors.archive import Space
from spiralwatch.detectors.base import Context
from spiralwatch.detectors.notice import draft_notice
from spiralwatch.events.times import to_datetime
from spiralwatch.text import count, excerpt

LISTED = 1000  # slots; the others wait in rows, and move up as these are cleaned
_ADDRESSEES = 50

# How a slot comes to hold the rule: nobody touched it, somebody gave it a new reason, or it was gone and is back.
How = Literal["kept", "rejustified", "returned"]


@dataclass(slots=True)
class DependentSlot:
    slot: str
    agent: str
    how: How


@dataclass(slots=True)
class RetractedPost:
    post: str
    claim: str | None  # None while the post has not arrived
    reason: str
    retracted_at: datetime
    slots: list[DependentSlot]
    notice: str


class Listing(msgspec.Struct, array_like=True, gc=False):
    agent: str
    seq: int
    how: How = "kept"


class Retraction(msgspec.Struct, omit_defaults=True):
    at: float
    seq: int
    reason: str
    claim: str | None = None
    claim_seq: int | None = None
    agents: list[str] = []  # who wrote a dependant

    def add_agent(self, agent: str) -> None:
        if agent not in self.agents and len(self.agents) < _ADDRESSEES:
            self.agents.append(agent)


class Listed(msgspec.Struct):
    retraction: Retraction
    slots: dict[str, Listing] = {}

    def notice(self, post: str) -> str:
        writers = {slot: listing.agent for slot, listing in self.slots.items()}
        agents = dict.fromkeys([*writers.values(), *self.retraction.agents])
        return draft_notice(post, self.retraction.claim, self.retraction.reason, agents, writers)

    def summary(self, post: str) -> RetractedPost:
        slots = [DependentSlot(slot, listing.agent, listing.how) for slot, listing in self.slots.items()]
        retraction = self.retraction
        return RetractedPost(
            post, retraction.claim, retraction.reason, to_datetime(retraction.at), slots, self.notice(post)
        )

    def raise_alert(self, post: str, start: float, ctx: Context) -> None:
        episode = ctx.alerts.get(RETRACTION_RESIDUE, post)
        if episode is None or start < episode.start:
            episode = ctx.alerts.schedule(RETRACTION_RESIDUE, post, start, ctx.ts)
        slots, retraction = list(self.slots), self.retraction
        episode.subject, episode.detail = slots[0], self.notice(post)
        episode.summary = (
            f"{count(len(slots), 'slot')} ({excerpt(', '.join(slots[:5]), 120)}) still"
            f" rest{'s' * (len(slots) == 1)} on the retracted post {post}"
        )
        writes = [listing.seq for listing in list(self.slots.values())[:10]]
        episode.evidence = tuple(sorted(filter(None, (retraction.claim_seq, retraction.seq, *writes))))


RETRACTIONS = Space("retraction", Retraction)
OVERFLOW = Space("unlisted residue", tuple[str, str])  # a post and a slot, by place in the queue
