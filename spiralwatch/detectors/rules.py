"""Which part of a slot's value is the rule that a write put there, and whether a later value still holds it."""

import re
from collections.abc import Iterator
from typing import Any

_SENTENCES = re.compile(r"\n+|(?<=[.!?;])\s+")
_WORDS = re.compile(r"\w+(?:[.'’]\w+)*")
_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])(?:\s+|$)")
_NEGATIONS = frozenset(("no", "not", "never", "cannot", "without", "avoid", "false"))
FILLER = frozenset(
    _WORDS.findall(
        "a an the and or but if of to in on at by for from with as is are was were be been it its this that these"
        " those i we you they do does did have has had will would should must can may so all any always before after"
    )
)
_REASONS = frozenset(("justification", "reason", "rationale", "why", "because", "source", "evidence"))
_SAME_RULE = 0.8  # of its words
_MOST_PARTS, _LONGEST_PART = 20, 400


def parts_of(value: Any, path: str = "", *, asides: bool = False) -> Iterator[str]:
    """The sentences of a text, or the leaves of a structure. Headings, and reasons given for a rule, are asides."""
    if isinstance(value, dict):
        for key, item in value.items():
            if asides or key.lower() not in _REASONS:
                yield from parts_of(item, f"{path}{key} ", asides=asides)
    elif isinstance(value, list):
        for item in value:
            yield from parts_of(item, path, asides=asides)
    elif isinstance(value, str):
        for sentence in _SENTENCES.split(value):
            piece = " ".join(_BULLET.sub("", sentence).split()).rstrip(".;")
            if piece and (asides or not (piece.startswith("#") or piece.endswith(":"))):
                # A lone word, such as "off", means nothing without its keys.
                yield (piece if " " in piece else path + piece)[-_LONGEST_PART:].casefold()
    elif value is not None:
        yield f"{path}{value}"[-_LONGEST_PART:].casefold()


def parts_only_in(value: Any, other: Any) -> list[str]:
    """Asides count only where they are all that differs."""
    for asides in (False, True):
        shared = set(parts_of(other, asides=asides))
        if parts := [part for part in dict.fromkeys(parts_of(value, asides=asides)) if part not in shared]:
            break
    return parts


def words_of(text: str) -> set[str]:
    """The words that carry meaning, with every negation as "not" and a plural as its singular."""
    words = set(_WORDS.findall(text.casefold())) - FILLER
    return {
        "not" if word in _NEGATIONS or word.endswith(("n't", "n’t")) else word.removesuffix("s") or word
        for word in words
    }


def rule_of(value: Any, previous: Any, claim: str) -> tuple[list[str], int]:
    """The parts that a write added because of a claim, and how many of them must remain for the rule to stand.

    Those that share a word with the claim each keep it alive. Where none does, most of what was added has to.
    """
    added = parts_only_in(value, previous)
    about = words_of(claim) - {"not"}
    if related := [part for part in added if about & words_of(part)]:
        return related[:_MOST_PARTS], 1
    return added[:_MOST_PARTS], min(len(added), _MOST_PARTS) // 2 + 1


def parts_held(rule: list[str], value: Any) -> int:
    """How many of the rule's parts the value still says: in nearly its words, with its figures and its "not"."""
    parts = set(parts_of(value, asides=True))
    missing = [words_of(part) for part in rule if part not in parts]
    said = [words_of(part) for part in parts] if missing else []
    return len(rule) - sum(not any(_says(words, wanted) for words in said) for wanted in missing)


def _says(words: set[str], wanted: set[str]) -> bool:
    lacking = wanted - words
    return (
        len(wanted) > 1
        and len(lacking) <= (1 - _SAME_RULE) * len(wanted) + 1e-9
        and ("not" in words) == ("not" in wanted)
        and not any(word[0].isdigit() for word in lacking)
    )
