"""Recorded events, from files and folders of every format that we read."""

import io
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spiralwatch.events import BadEvent, Post
from spiralwatch.events.documents import decode_event, split_stream
from spiralwatch.ingest import slack_export
from spiralwatch.ingest.claude_code import inboxes, transcripts
from spiralwatch.ingest.claude_code.broadcasts import Broadcasts
from spiralwatch.ingest.csv_log import read_csv
from spiralwatch.ingest.formats import EXPECTED, HEAD_BYTES, Format, detect
from spiralwatch.ingest.logs import Log, decode
from spiralwatch.ingest.mapping import Mapping
from spiralwatch.ingest.markdown_log import read_markdown
from spiralwatch.ingest.records import ContentIds, Record, time_of, unreadable

__all__ = ["Record", "read_paths"]

BAD_LINES_AT_START = 10_000
_SHOWN_OF_A_SENSELESS_FILE = 20
_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".zip"}
_MARKDOWN_SUFFIXES = {".md", ".markdown"}

_NO_TEAMWORK = "it holds no message between teammates, edit of a memory file or request for approval"
# These keep one conversation in many files, which are merged by time. With each, why one may hold nothing.
_SCATTERED = {
    Format.SLACK_ZIP: "the Slack export holds no messages",
    Format.SLACK_DAY: "the Slack export holds no messages",
    Format.TRANSCRIPT: f"this is from Claude Code, but {_NO_TEAMWORK}",
    Format.INBOX: "the inboxes hold no messages. Claude Code empties them as they are read: give the"
    " session's transcript, or use `spiralwatch connect claude-code`",
}
_WHY_EMPTY = _SCATTERED | {
    Format.CSV: "expected rows below the header",
    Format.MARKDOWN: "expected text below the headings",
}


def read_paths(
    paths: Iterable[Path], mapping: Mapping | None = None, mission: str | None = None
) -> Iterator[Record]:
    """Every event of the files and folders; `-` is standard input.

    A problem is a record too, and costs only itself. So is a path that holds no event.
    """
    scattered: list[Record] = []
    for path in paths:
        source = _Source(Log(path, mapping or Mapping(), mission))
        yield from source.read()
        scattered += source.scattered
    yield from _merged(scattered)


class _Source:
    """One path that the user gave."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._files: dict[Format, list[Path]] = defaultdict(list)
        self.scattered: list[Record] = []

    def read(self) -> Iterator[Record]:
        log = self._log
        is_folder = os.path.isdir(log.path)  # noqa: PTH112 (pathlib's raises where it may not look)
        records = self._folder() if is_folder else self._file(log)
        first = next(records, None)
        if first:
            yield first
            yield from records
        self.scattered += slack_export.read_folder(self._files.get(Format.SLACK_DAY, []), log.mission)
        self.scattered += inboxes.read_inboxes(self._files.get(Format.INBOX, []), log.mission)
        if not first and not self.scattered:
            cause = next((why for kind, why in _WHY_EMPTY.items() if kind in self._files), EXPECTED)
            if log.mapping.only:
                cause = f"no row has {'='.join(log.mapping.only)}"
            yield Record(log.name, BadEvent(f"no events: {cause}"))

    def _folder(self) -> Iterator[Record]:
        suffixes = _SUFFIXES | _MARKDOWN_SUFFIXES if self._log.mapping.heading else _SUFFIXES
        errors: list[OSError] = []
        unknown: list[Log] = []
        for folder, folders, names in os.walk(self._log.path, onerror=errors.append):
            folders[:] = sorted((name for name in folders if _is_shown(name)), key=_in_natural_order)
            for name in sorted(filter(_is_shown, names), key=_in_natural_order):
                path = Path(folder, name)
                if path.suffix.lower() in suffixes:
                    yield from self._file(Log(path, self._log.mapping, self._log.mission), unknown)
        # Slack and Claude Code keep settings and indexes beside their messages.
        if not self._files.keys() & (_SCATTERED.keys() - {Format.SLACK_ZIP}):
            for log in unknown:
                yield from self._file(log)
        for error in errors:
            yield Record(str(error.filename), unreadable(error))

    def _file(self, log: Log, unknown: list[Log] | None = None) -> Iterator[Record]:
        """In a folder, files of no known format are left in `unknown`."""
        try:
            with _open(log.path) as stream:
                kind = detect(log, stream.peek(HEAD_BYTES))
                self._files[kind].append(log.path)
                if kind is Format.UNKNOWN and unknown is not None:
                    unknown.append(log)
                elif kind is Format.SLACK_ZIP:
                    archive = stream if stream.seekable() else io.BytesIO(stream.read())
                    self.scattered += slack_export.read_zip(log.name, archive, log.mission)
                elif kind is Format.TRANSCRIPT:
                    self.scattered += transcripts.read_transcript(
                        Path(log.name), log.mission, lambda _: stream
                    )
                    for path in transcripts.companions(log.path) if unknown is None else []:
                        self.scattered += transcripts.read_transcript(path, log.mission)
                elif kind in (Format.CSV, Format.MARKDOWN):
                    read = read_csv if kind is Format.CSV else read_markdown
                    yield from map(ContentIds(), read(log, decode(stream.read())))
                elif kind is Format.EVENTS and not log.mapping:
                    yield from _read_json(log, stream)
                elif kind not in _SCATTERED:
                    yield from _unless_senseless(log, _read_json(log, stream))
        except OSError as error:
            yield Record(log.name, unreadable(error))


def _open(path: Path) -> io.BufferedReader:
    if path == Path("-"):
        # Unbuffered, so that a pipe's first lines are read before it has filled a head.
        raw: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        return io.BufferedReader(raw, HEAD_BYTES)
    return io.BufferedReader(io.FileIO(path), HEAD_BYTES)


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _in_natural_order(name: str) -> list[str]:
    """So that part-2 comes before part-10."""
    runs = itertools.groupby(name, str.isdecimal)
    return ["".join(run).zfill(20 if is_number else 0) for is_number, run in runs]


def _read_json(log: Log, stream: io.BufferedReader) -> Iterator[Record]:
    pieces, name = split_stream(stream), log.name
    if not log.mapping and not log.mission:
        return (Record(f"{name}:{line}", decode_event(piece)) for line, piece in pieces)
    records = filter(None, itertools.starmap(log.json_value, pieces))
    return _noting_lack_of_times(log, map(ContentIds(), records)) if log.mapping else records


def _noting_lack_of_times(log: Log, records: Iterator[Record]) -> Iterator[Record]:
    """Any row may lack a time. If all do, its name is mistyped, and old events would pass for new."""
    are_timed = set()
    for record in records:
        if not isinstance(record.event, BadEvent):
            are_timed.add(record.event.ts is not None)
        yield record
    if "ts" in log.mapping.names and are_timed == {False}:
        yield Record(log.name, BadEvent(f"no row has `{log.mapping.name_of('ts')}`, which is mapped as `ts`"))


def _unless_senseless(log: Log, records: Iterator[Record]) -> Iterator[Record]:
    """A file with no good line gets its first few problems and one explanation, not a problem a line."""
    problems: list[Record] = []
    for record in itertools.islice(records, BAD_LINES_AT_START):
        problems.append(record)
        if not isinstance(record.event, BadEvent):
            yield from problems
            yield from records
            return
    if problems:
        yield from problems[:_SHOWN_OF_A_SENSELESS_FILE]
        where = f" in the first {BAD_LINES_AT_START:,} lines" if len(problems) == BAD_LINES_AT_START else ""
        yield Record(log.name, BadEvent(f"no events{where}: {EXPECTED}"))


def _merged(records: list[Record]) -> Iterator[Record]:
    """In order of time, with each message once, though several files may hold it."""
    seen = set()
    broadcasts = Broadcasts()
    for record in sorted(records, key=time_of):
        event = record.event
        if not isinstance(event, BadEvent) and event.id is not None:
            if (event.mission, event.id) in seen:
                continue
            seen.add((event.mission, event.id))
        if not (isinstance(event, Post) and event.to and broadcasts.is_copy(event, time_of(record))):
            yield record
