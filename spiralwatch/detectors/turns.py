"""Values by which agents take turns, and claim no fact. Restoring one overrules nobody."""

import functools
import re
from typing import Any, Literal

_VACANT_WORDS = {"", "empty", "idle", "unlocked", "released", "vacant"}
# These are facts in `plan/tier` or `leaks-found`, and mean "nothing here" in `next-job`.
_MAYBE_VACANT_WORDS = {"free", "none", "null", "nobody", "available"}
_HOLDS_WORK = {"lock", "mutex", "lease", "queue", "job", "task", "inbox", "next", "slot", "owner", "holder"}
_MADE_FOR_TURNS = {"lock", "mutex", "lease", "semaphore", "turn", "heartbeat"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_HELD_BY = re.compile(r"(?:held|locked|claimed|taken)[ _-]by[ :_-]+", re.IGNORECASE)
_SHORTEST_NAME = 2  # an agent named A may well write A as a fact


def is_vacant(value: Any) -> bool:
    """A delete, or what teams write in place of one when they empty a queue or release a lock."""
    if isinstance(value, str):
        return _word(value) in _VACANT_WORDS
    if isinstance(value, dict):
        return all(item is None or (isinstance(item, str) and is_vacant(item)) for item in value.values())
    return value is None or value == []


def is_turn(value: Any, agent: str, slot: str) -> bool:
    """Vacant, a lock taken in the writer's own name, or anything in a slot that is named as a lock."""
    if is_vacant(value):
        return True
    if (
        len(agent) >= _SHORTEST_NAME
        and isinstance(value, str)
        and _HELD_BY.sub("", value[:600], count=1) == agent
    ):
        return True
    if (meaning := _read_name(slot)) == "fact":
        return False
    leaves = value.values() if isinstance(value, dict) else [value]
    return meaning == "turns" or all(_may_be_vacant(leaf, in_queue=meaning == "queue") for leaf in leaves)


@functools.lru_cache(maxsize=1024)
def _read_name(slot: str) -> Literal["turns", "queue", "work", "fact"]:
    """`deploy-lock` and `locks/deploy` are locks, and `lock-timeout` is not."""
    words = [word.lower() for word in _WORDS.findall(slot)] or [""]
    kinds = {words[-1], words[0][:-1] if words[0].endswith("s") else ""}
    if kinds & _MADE_FOR_TURNS:
        return "turns"
    if "queue" in kinds:
        return "queue"
    return "work" if any(word.removesuffix("s") in _HOLDS_WORK for word in words) else "fact"


def _may_be_vacant(value: Any, *, in_queue: bool) -> bool:
    if isinstance(value, str):
        return (
            is_vacant(value) or _word(value) in _MAYBE_VACANT_WORDS or (in_queue and _word(value) == "done")
        )
    return is_vacant(value) or (in_queue and not value)


def _word(text: str) -> str | None:
    return text.strip().lower() if len(text) < 20 else None
