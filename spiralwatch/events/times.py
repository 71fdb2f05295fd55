"""Times as people write them, to Unix seconds and back."""

import contextlib
import math
import re
from datetime import UTC, datetime

from spiralwatch.events.model import BadEvent

# As seconds this is the year 5138, as milliseconds 1973: nobody means a time between the two readings.
_LARGEST_SECONDS = 1e11
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_HYPHENATED_TIME = re.compile(r"(?<=\d[T _])(\d\d)-(\d\d)(?:-(\d\d))?")  # as in a file's name
_ZONE_AFTER_OFFSET = re.compile(
    r"(:\d\d[.\d]* ?(?:[+-]\d\d:?\d\d|Z)) ?[(\[A-Z].*"
)  # JavaScript, Java and Go name it too
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-])")  # dateutil would invert the sign, as POSIX does


def parse_time(value: object) -> float:
    """RFC 3339, any other unambiguous spelling of a date, or Unix time. No zone means UTC."""
    if isinstance(value, str):
        text = value.strip()
        if not text.replace(".", "", 1).isdecimal() or _COMPACT_DATE.fullmatch(text):
            return _parse_date(text)
        value = float(text)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise BadEvent(f"`ts` must be an RFC 3339 date or Unix time, not {value!r:.60}")
    seconds = float(min(value, 1e30))
    for _finer_unit in ("ms", "µs", "ns"):
        if seconds > _LARGEST_SECONDS:
            seconds /= 1000
    return seconds


def _parse_date(text: str) -> float:
    moment = None
    if ":" in text[13:14]:
        with contextlib.suppress(ValueError):
            moment = datetime.fromisoformat(text)
    try:
        moment = moment or _parse_other_spelling(text)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except BadEvent:
        raise
    except (ValueError, ArithmeticError):
        raise BadEvent(f"`ts` {text[:60]!r} is not a date; write it like 2026-07-27T18:02:11Z") from None
    if seconds < 0:
        raise BadEvent(f"`ts` {text!r} is before 1970; leave it out where the time is not known")
    return seconds


def _parse_other_spelling(text: str) -> datetime:
    from dateutil import parser

    def known_zone(name: str | None, offset_s: int | None) -> int | None:
        if name and offset_s is None:
            raise ValueError(name)
        return offset_s

    spelled = _HYPHENATED_TIME.sub(
        lambda time: ":".join(filter(None, time.groups())), text[:100].upper(), count=1
    )
    spelled = _ZONE_AFTER_OFFSET.sub(r"\1", _ZONE_BEFORE_OFFSET.sub("", spelled)).replace("_", " ")
    # Two readings that differ in every guess: where they agree, nothing was guessed.
    one = parser.parse(spelled, default=datetime(2000, 1, 1), tzinfos=known_zone)
    other = parser.parse(
        spelled, default=datetime(2004, 3, 3), tzinfos=known_zone, dayfirst=not text[:4].isdecimal()
    )
    if one != other:
        raise BadEvent(f"`ts` {text[:60]!r} is ambiguous or incomplete; write it like 2026-07-27T18:02:11Z")
    return one


def to_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def format_duration(seconds: float) -> str:
    """A length of time as a person would say it: 40 s, 18 min, 17 h, 3.5 days."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 48 * 3600:
        return f"{round(seconds / 3600, 1):g} h"
    return f"{round(seconds / 86400, 1):g} days"
