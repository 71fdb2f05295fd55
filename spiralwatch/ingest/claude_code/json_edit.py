"""Changing a JSON file so that whatever stays keeps its exact spelling."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_read = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | None
    before: str  # spacing, and in an object the key
    source: str
    after: str


def rewritten(text: str, value: Any) -> str:
    """`text`, which is valid JSON or blank, changed to hold `value`."""
    source = text.removeprefix("\ufeff").strip()
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = re.search(r"\n([ \t]+)\S", text)
    changed = _changed(source or "null", value, newline, indent[1] if indent else "  ")
    return text.replace(source, changed, 1) if source else changed + newline


def _changed(source: str, new: Any, margin: str, indent: str) -> str:
    """`margin` is the spacing in front of this value's line."""
    old = json.loads(source)
    if json.dumps(old) == json.dumps(new):
        return source
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        spread = "\n" in margin
        return json.dumps(new, indent=indent if spread else None, ensure_ascii=False).replace("\n", margin)
    members = list(_members(source))
    last = members[-1]
    margin = last.before[: len(last.before) - len(last.before.lstrip())]
    parts = []
    for key, item in new.items() if isinstance(new, dict) else ((None, item) for item in new):
        same = (
            m for m in reversed(members) if m.key == key and (key is not None or json.loads(m.source) == item)
        )
        label = "" if key is None else f"{json.dumps(key)}: "
        member = next(same, _Member(key, margin + label, "null", ""))
        after = "" if member is last else member.after
        parts.append(member.before + _changed(member.source, item, margin, indent) + after)
    return source[0] + ",".join(parts) + last.after + source[-1]


def _members(source: str) -> Iterator[_Member]:
    start = 1
    while start < len(source):
        key, at = None, _past(_SPACE, source, start)
        if source[0] == "{":
            key, at = _read(source, at)
            at = _past(_COLON, source, at)
        _value, end = _read(source, at)
        comma = _past(_SPACE, source, end)
        yield _Member(key, source[start:at], source[at:end], source[end:comma])
        start = comma + 1


def _past(pattern: re.Pattern[str], source: str, at: int) -> int:
    match = pattern.match(source, at)
    return match.end() if match else at
