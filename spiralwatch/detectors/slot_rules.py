"""What a slot holds because of retracted posts, and whether a value still holds it."""

from typing import Any

import msgspec

from spiralwatch.detectors import provenance
from spiralwatch.detectors.archive import Space
from spiralwatch.detectors.base import Context
from spiralwatch.detectors.residue_list import (
    RETRACTIONS,
    Listing,
)
from spiralwatch.detectors.reversals import SLOTS
from spiralwatch.detectors.rules import parts_held, parts_only_in, rule_of
from spiralwatch.detectors.values import fingerprint
from spiralwatch.events import MemoryWrite

MOST_RULES = 32  # remembered for one slot


class Rule(msgspec.Struct, omit_defaults=True):
    """What one write put into a slot because of a retracted post. It is remembered once gone, in case it returns."""

    post: str
    listing: Listing
    seq: int
    previous_seq: int | None
    standing: bool = True
    accepted: bool = False
    parts: list[str] | None = None  # worked out when the slot first changes
    needed: int = 1
    removed: list[str] = []  # for a write that added nothing: it stands until one of these is back
    exactly: str | None = None  # for one that only reordered: it stands while the value has this fingerprint


RULES = Space("rules", list[Rule])


def standing_residue(rules: list[Rule]) -> dict[str, Listing]:
    """By retracted post, the latest of its rules that counts."""
    return {rule.post: rule.listing for rule in rules if rule.standing and not rule.accepted}


def gives_new_reason(write: MemoryWrite, post: str, ctx: Context) -> bool:
    slot = ctx.archive.get(SLOTS, write.slot)
    same_value = slot is not None and slot.latest[-1].seq != ctx.seq
    has_reason = bool(write.justification or write.derived_from)
    return (
        same_value and has_reason and post not in provenance.retracted_under(ctx.archive, write.derived_from)
    )


def value_at(seq: int | None, ctx: Context) -> Any:
    return getattr(ctx.archive.event_at(seq), "value", None) if seq else None


def holds(rule: Rule, value: Any, ctx: Context) -> bool:
    if rule.parts is None:
        retraction = ctx.archive.get(RETRACTIONS, rule.post)
        claim = retraction.claim if retraction else None
        written, previous = value_at(rule.seq, ctx), value_at(rule.previous_seq, ctx)
        rule.parts, rule.needed = rule_of(written, previous, claim or "")
        if not rule.parts and written is not None:
            rule.removed, rule.exactly = parts_only_in(previous, written)[:MOST_RULES], fingerprint(written)
    if rule.removed:
        return value is not None and not parts_held(rule.removed, value)
    return (
        fingerprint(value) == rule.exactly if rule.exactly else parts_held(rule.parts, value) >= rule.needed
    )
