"""What is new in a file: the next lines of JSON, or the new posts of a file that is read whole."""

import codecs
import difflib
import io
from typing import BinaryIO, NamedTuple

from spiralwatch import limits
from spiralwatch.events import BadEvent, Post
from spiralwatch.events.documents import parse_json, split_stream
from spiralwatch.ingest.csv_log import read_csv
from spiralwatch.ingest.follow.position import Position, read_at
from spiralwatch.ingest.formats import Format
from spiralwatch.ingest.logs import Log, decode
from spiralwatch.ingest.markdown_log import read_markdown
from spiralwatch.ingest.records import ContentIds, Record, digest

# `calm` is for how long a file has not changed, in units of the time that a post may take to settle.
FINAL = 1000  # the calm of a file that will never change again

_STEP_BYTES = 2**20
# A writer that stops in the middle of a line is likelier to go on than one that stops after it.
_MID_LINE_PATIENCE = 6


class Step(NamedTuple):
    records: list[Record]
    offset: int
    sent: list[tuple[str, str]] | None = None
    is_full: bool = False  # whole lines were left for the next step


class LineReader:
    """JSON Lines, of any length. After a restart it reads up to its place again, to count equal lines."""

    def __init__(self, log: Log, position: Position) -> None:
        self._log = log
        self._ids = ContentIds(position.salt)
        self._offset = 0
        self._line = 1

    def step(self, file: BinaryIO, position: Position, calm: float) -> Step:
        while self._offset < position.offset and (data := self._next_lines(file, position.offset, FINAL)):
            self._records(data)
        end = position.history_end if position.offset < position.history_end else None
        data = self._next_lines(file, end, calm) or self._next_lines(file, None, calm)
        records = self._records(data)
        return Step(records, self._offset, is_full=bool(data and self._next_lines(file, end, calm)))

    def _next_lines(self, file: BinaryIO, end: int | None, calm: float) -> bytes:
        for size in (_STEP_BYTES, limits.EVENT_BYTES + 1):
            data = read_at(file, self._offset, size if end is None else min(size, end - self._offset))
            whole = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            if len(data) < size:
                return data if calm == FINAL or _is_object(data[whole:]) else data[:whole]
            if whole:
                return data[:whole]
        return data  # refused for its size

    def _records(self, data: bytes) -> list[Record]:
        lines = enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), self._line)
        records = (self._log.json_value(number, line) for number, line in lines if line.strip())
        new = [self._ids(record) for record in records if record]
        self._offset += len(data)
        self._line += data.count(b"\n") or data.count(b"\r")
        return new


def _is_object(data: bytes) -> bool:
    try:
        return data.rstrip().endswith(b"}") and isinstance(parse_json(data), dict)
    except BadEvent:
        return False


class WholeReader:
    """Markdown, CSV and JSON arrays, which writers also change in the middle."""

    def __init__(self, log: Log, kind: Format) -> None:
        self._log, self._kind = log, kind
        self._last: tuple[str, bool] | None = None
        self._reported: set[str] = set()

    def step(self, file: BinaryIO, position: Position, calm: float) -> Step:
        data = read_at(file, 0)
        text = decode(data)
        ends_line = text.endswith("\n")
        growing = calm < (1 if ends_line else _MID_LINE_PATIENCE)
        look = digest(data), growing
        if look == self._last:
            return Step([], position.offset)
        self._last = look
        records = self._read(data, text, growing)
        good = [record for record in records if not isinstance(record.event, BadEvent)]
        if growing and not good:
            return Step([], position.offset)
        keys = [_key(record) for record in map(ContentIds(), good)]
        if position.sent and position.offset == 0 and set(position.sent).isdisjoint(keys):
            position.sent, position.salt = [], digest(position.salt, position.mark)
        known, edited = set(position.sent), _edited(position.sent, keys)
        new = [
            Record(record.where, BadEvent(_EDITED)) if key in edited else record
            for record, key in zip(map(ContentIds(position.salt), good), keys, strict=True)
            if key not in known
        ]
        if growing and self._kind is Format.MARKDOWN and keys[-1] not in known:
            new.pop()
            if keys.pop() in edited:
                keys.append(position.sent[-1])
        settled = records[:-1] if growing and self._kind is Format.MARKDOWN else records
        problems = [r for r in settled if isinstance(r.event, BadEvent) and str(r) not in self._reported]
        self._reported.update(map(str, problems))
        return Step(problems + new, len(data), keys)

    def _read(self, data: bytes, text: str, growing: bool) -> list[Record]:
        if self._kind is Format.CSV:
            whole = text[: text.rfind("\n") + 1] if growing else text
            return list(read_csv(self._log, whole, growing)) if whole.strip() else []
        if self._kind is Format.MARKDOWN:
            return list(read_markdown(self._log, text))
        records = filter(None, (self._log.json_value(*piece) for piece in split_stream(io.BytesIO(data))))
        return [record for record in records if not (growing and isinstance(record.event, BadEvent))]


_EDITED = "this post changed after it was sent, and counts once, with its earlier text"


def _key(record: Record) -> tuple[str, str]:
    event = record.event
    assert not isinstance(event, BadEvent)
    return digest(event), event.agent if isinstance(event, Post) else ""


def _edited(before: list[tuple[str, str]], now: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """The posts that stand where another by the same author stood."""
    if set(before) <= set(now):
        return set()
    return {
        new
        for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, now).get_opcodes()
        if change == "replace"
        for old, new in zip(before[start:end], now[new_start:new_end], strict=False)
        if old[1] and old[1] == new[1]
    }
