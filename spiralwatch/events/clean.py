"""One parsed JSON object, as people really write it, to a checked event."""

import math
import re
from collections.abc import Callable
from typing import Any, get_args, get_origin

import msgspec

from spiralwatch import limits
from spiralwatch.events.model import BadEvent, Event, MemoryWrite
from spiralwatch.events.times import parse_time

_TYPES: dict[str, type[Event]] = {cls.__struct_config__.tag: cls for cls in get_args(Event)}
_SYNONYMS = {"recanted": "retraction", "canceled": "cancelled"}


# A cleaner passes on what it does not understand, for msgspec to refuse with the field's name.
def _name(value: Any) -> Any:
    if type(value) is str:
        # PostgreSQL cannot hold NUL in a name, so it becomes the symbol for NUL.
        return value.replace("\0", "␀") if value and not value.isspace() else None
    if type(value) is float and value.is_integer():
        return str(int(value))
    return str(value) if type(value) in (int, float) else value


def _names(value: Any) -> Any:
    names = map(_name, value if isinstance(value, list | tuple) else [value])
    return [name for name in names if name is not None]


def clean_word(value: Any) -> Any:
    """`Timed out` is `timed_out`."""
    if type(value) is not str:
        return value
    word = _name("_".join(value.lower().replace("-", " ").split()))
    return _SYNONYMS.get(word, word)


def _flag(value: Any) -> Any:
    word = clean_word(value)
    return (
        {"true": True, "yes": True, "false": False, "no": False}.get(word, word)
        if type(word) is str
        else word
    )


def _revision(value: Any) -> Any:
    if type(value) is bool:
        return "correction" if value else "none"
    return clean_word(value)


def _labels(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    named = ((name, str(text).lower() if type(text) is bool else _name(text)) for name, text in value.items())
    labels = {_name(name): text for name, text in named if text is not None}
    if any(isinstance(text, str) and len(text) > limits.NAME_CHARS for text in labels.values()):
        raise BadEvent(f"a value in `labels` is longer than {limits.NAME_CHARS} characters")
    return labels


def _time(value: Any) -> float | None:
    return None if value == "" else parse_time(value)


def _as_is(value: Any) -> Any:
    return value


_CLEANERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("text", "justification", "reason", "value"), _as_is),
    **dict.fromkeys(("role", "kind", "state", "outcome", "target", "by"), clean_word),
    **dict.fromkeys(("blocking", "concession", "warranted", "more_follows"), _flag),
    **dict.fromkeys(("derived_from", "evidence"), _names),
    "revision": _revision,
    "labels": _labels,
    "ts": _time,
}
_FIELDS = {
    tag: {field: _CLEANERS.get(field, _name) for field in cls.__struct_fields__}
    for tag, cls in _TYPES.items()
}


def to_event(raw: object) -> Event:
    """Raises `BadEvent`. Unknown fields are ignored, and null stands for a field left out."""
    if not isinstance(raw, dict):
        raise BadEvent(f"an event is a JSON object, not {raw!r:.60}")
    if "type" not in raw:
        raw = {key.strip().lower(): value for key, value in raw.items()}
    tag = raw.get("type")
    if type(tag) is not str or tag not in _TYPES:
        tag = _type_of(tag)
    cleaners = _FIELDS[tag]
    fields = {}
    for key, value in raw.items():
        if value is not None and key in cleaners and (value := cleaners[key](value)) is not None:
            fields[key] = value
    if "parent_seq" in raw and "supersedes" not in fields:
        fields["supersedes"] = _name(raw["parent_seq"])
    cls = _TYPES[tag]
    if cls is MemoryWrite and "value" in raw:
        fields["value"] = _checked_value(raw["value"])
    try:
        return msgspec.convert(fields, cls, strict=False)
    except msgspec.ValidationError as error:
        raise BadEvent(f"{tag}: {_explain(error, cls)}") from None


def _type_of(stated: object) -> str:
    tag = clean_word(stated)
    if type(tag) is str and tag in _TYPES:
        return tag
    problem = "`type` is missing" if stated is None else f"unknown `type` {stated!r:.60}"
    raise BadEvent(f"{problem}; expected one of {', '.join(_TYPES)}")


def _checked_value(value: Any) -> Any:
    if type(value) is float and not math.isfinite(value):
        return str(value)  # as JSON it would be null, which deletes
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return value
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    raise BadEvent(f"`value` is nested more than {limits.NESTING} deep")


def _explain(error: msgspec.ValidationError, cls: type[Event]) -> str:
    message = str(error)
    if missing := re.match(r"Object missing required field (`\w+`)$", message):
        return f"{missing[1]} is missing"
    problem, _, path = message.rpartition(" - at `$.")
    field = path.rstrip("`")
    if problem.startswith("Invalid enum value"):
        annotation = cls.__annotations__[field]
        options = next(get_args(t) for t in (annotation, *get_args(annotation)) if _is_literal(t))
        return f"`{field}` is {problem[19:79]}; expected one of {', '.join(options)}"
    if too_long := re.search(r"of length <= (\d+)", problem):
        return f"`{field}` is longer than the limit of {too_long[1]}"
    return f"`{field}`: {problem[:1].lower()}{problem[1:]}" if problem else message


def _is_literal(annotation: object) -> bool:
    return get_origin(annotation) is not None and all(type(arg) is str for arg in get_args(annotation))
