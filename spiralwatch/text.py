"""Showing users' text safely and briefly."""

import re

# Control characters can move a terminal's cursor, and direction marks can reorder what is around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text on one line, with nothing in it that a terminal would obey."""
    return _UNPRINTABLE.sub(" ", text)


def excerpt(text: str, chars: int = 200) -> str:
    line = " ".join(printable(text[: chars * 8]).split())
    return line if len(line) <= chars and len(text) <= chars * 8 else line[: chars - 1].rstrip() + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
