"""Comparing and showing single facts."""

import contextlib
import functools
import re
from typing import Any

import msgspec

from spiralwatch.detectors.turns import is_turn
from spiralwatch.detectors.values import fingerprint
from spiralwatch.guard.protocol import RELATIONS_SUFFIX, Facts, is_type
from spiralwatch.text import excerpt

REWORDED = 1 / 3  # the likeness from which one fact reads as a new version of another
_SHORT_CHARS = 1000
_WORD = re.compile(r"\w+")
_SCALAR = re.compile(r"-?[0-9]{1,18}(\.[0-9]{0,8}[1-9])?|true|false")  # not 3.10, which is no 3.1
_FILLERS = frozenset(
    ("a", "an", "and", "are", "as", "at", "be", "by", "for", "has", "in", "is", "it", "of", "on", "the", "to", "was")
)  # fmt: skip


def by_key(facts: Facts) -> dict[str, Any]:
    # Each write brings all of its slot's facts again, nearly all of them as they were.
    return {(_short_key if type(f) is str and len(f) < _SHORT_CHARS else _key)(f): f for f in facts}


def _key(fact: Any) -> str:
    """A server that is given 5 may answer with the text "5"."""
    if isinstance(fact, str) and _SCALAR.fullmatch(fact):
        with contextlib.suppress(ValueError):
            return fingerprint(msgspec.json.decode(fact))
    return fingerprint(fact)


_short_key = functools.lru_cache(20_000)(_key)


def takes_turn(fact: Any, agent: str, slot: str) -> bool:
    """The detector's test for locks and queues. The relations of a lock are part of it."""
    return is_turn(fact, agent, slot.removesuffix(RELATIONS_SUFFIX))


def words_of(fact: Any) -> frozenset[str]:
    text = " ".join(map(str, fact.values())) if isinstance(fact, dict) else str(fact)
    return frozenset(_WORD.findall(text[:2000].lower())) - _FILLERS


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """Above 0 where two facts may be about the same thing."""
    shared = len(one & other)
    return shared and shared / (len(one) + len(other) - shared)


def shown(fact: Any) -> str:
    if is_type(fact):
        return excerpt(f"type {fact['entityType']}")
    return excerpt(fact if isinstance(fact, str) else msgspec.json.encode(fact).decode())
