"""A Markdown file in which a heading starts each post."""

import bisect
import re
from collections.abc import Iterator

from spiralwatch.events import BadEvent
from spiralwatch.ingest.logs import Log
from spiralwatch.ingest.mapping import Mapping
from spiralwatch.ingest.records import Record
from spiralwatch.text import excerpt

# A time holds the spaces, dashes and colons that also part a heading's fields, so it is matched by shape.
_DATE = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(?:\w+,? )?(?:\d\d?[ -]\w+\.?[ -]|\w+\.? \d\d?,? )\d{4})"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AP]M)?(?:Z|\s?(?:UTC|GMT)?[+-]\d\d:?\d\d| UTC| GMT)?"
_SHAPES = {
    "ts": rf"(?>{_DATE}(?:(?:T|,? +){_CLOCK})?|{_CLOCK}|\d{{9,19}}(?:\.\d+)?)",
    "agent": r"[^\s#].{0,99}?",
    "text": r".*",
}
_ANY = r".{1,200}?"
# A heading of the posts' level with a date in it, or of any level that starts with a date and a time.
_DATED = r"{level} .{{0,200}}?\b{date}|#+ ?\W?{date}\D{{1,3}}\d\d?:\d\d"
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})([^`]*)")
_RULE = re.compile(r"\s*(?:[-*_]{3,})?\s*")


def read_markdown(log: Log, text: str) -> Iterator[Record]:
    lines = text.split("\n")
    starts = _headings(lines, log.mapping.heading) if log.mapping.heading else []
    if not any(fields for _index, fields in starts):
        yield Record(log.name, BadEvent(_expected(lines, log.mapping.heading)))
        return
    ends = [index for index, _fields in starts[1:]] + [len(lines)]
    for (start, fields), end in zip(starts, ends, strict=True):
        if not fields:
            problem = (
                f"a dated heading does not have the form {log.mapping.heading!r}, so its post is left out"
            )
            yield Record(log.where(start + 1), BadEvent(problem))
            continue
        while end > start + 1 and _RULE.fullmatch(lines[end - 1].strip()):
            end -= 1
        body = "\n".join([fields.get("text", ""), *map(str.rstrip, lines[start + 1 : end])]).strip()
        # The heading has put each field under our own name.
        mapping = Mapping({name: name for name in fields}, only=log.mapping.only)
        if body and (record := Log(log.path, mapping, log.mission).row(start + 1, fields | {"text": body})):
            yield record


def _headings(lines: list[str], template: str) -> list[tuple[int, dict[str, str]]]:
    """With no fields where a writer got the form wrong, since that post is no part of the one before."""
    pattern, headings = _pattern(template), {}
    level = re.match("#+", template) if "{ts}" in template else None
    dated = level and re.compile(_DATED.format(level=level[0], date=_DATE))
    for index, line in enumerate(" ".join(line.split()) for line in lines):
        if match := pattern.fullmatch(line):
            headings[index] = match.groupdict()
        elif dated and dated.match(line):
            headings[index] = {}
    quoted = _fenced(lines, list(headings))
    return [(index, fields) for index, fields in headings.items() if index not in quoted]


def _pattern(template: str) -> re.Pattern[str]:
    parts = []
    for name, literal in re.findall(r"\{(\w+)\}|(.)", " ".join(template.split())):
        if name:
            parts.append(_ANY if name == "_" else f"(?P<{name}>{_SHAPES.get(name, _ANY)})")
        else:
            parts.append("[-–—]" if literal in "-–—" else re.escape(literal))
    # The text may also start on the line below.
    return re.compile("".join(parts).replace(r"\ (?P<text>", " ?(?P<text>"), re.IGNORECASE)


def _fenced(lines: list[str], headings: list[int]) -> set[int]:
    """The lines in code blocks. One that is never closed is none, or it would hide every later post."""
    inside: set[int] = set()
    start, opening = 0, ""
    for index, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence or not fence[1].startswith(opening):
            continue
        if opening and not fence[2].strip() and not _opens_in_later_post(lines, headings, start, index):
            inside.update(range(start, index))
            opening = ""
        else:
            start, opening = index, fence[1]
    return inside


def _opens_in_later_post(lines: list[str], headings: list[int], start: int, index: int) -> bool:
    """Whether a bare fence starts a block of its own, and so does not close the one from `start`."""
    following = bisect.bisect(headings, index)
    if following == bisect.bisect(headings, start):
        return False
    rest = lines[index + 1 : headings[following] if following < len(headings) else None]
    return sum(1 for line in rest if _FENCE.fullmatch(line)) % 2 == 1 and bool(rest[0].strip())


def _expected(lines: list[str], template: str | None) -> str:
    headings = [line for line in lines if line.startswith("#")]
    seen = f"; the last heading is {excerpt(headings[-1], 80)!r}" if headings else ""
    if template:
        return f"no line has the form {template!r}{seen}"
    return f"say which line starts a post, such as --mapping 'heading=## {{ts}} {{agent}}'{seen}"
