"""One path, followed through whatever files take its name."""

import json
import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from spiralwatch.events import BadEvent, MemoryWrite, Post
from spiralwatch.ingest.follow.position import Position, load_position, read_at
from spiralwatch.ingest.follow.readers import FINAL, LineReader, WholeReader
from spiralwatch.ingest.follow.rotation import find_rotated, rotated_after
from spiralwatch.ingest.formats import EXPECTED, HEAD_BYTES, Format, detect
from spiralwatch.ingest.logs import Log
from spiralwatch.ingest.recorded import with_times
from spiralwatch.ingest.records import Record, digest, saying_more_follows

# What may have been written longer ago than this is history, and keeps a time of its own.
_LIVE_SECONDS = 300
_NOTE_SECONDS = 30  # how often the position says that the file is still watched
_BURST_SECONDS = 3600  # longer than a cascade or a reversal spiral stays firing
# A writer goes on with a renamed file until it notices, and one that rewrites a file empties it first.
_HANDOVER_SECONDS = 1
_JSON_DOCUMENT = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*[{\]]|\[\s*$|\{\s*\n\s*")')


class CannotFollow(ValueError):
    pass


class Follower:
    """Call `poll` again and again. `deliver` returns only once its records are safe, or reported."""

    def __init__(
        self,
        log: Log,
        state: Path,
        deliver: Callable[[list[Record]], None],
        settle_s: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._log, self._state, self._deliver = log, state, deliver
        self._settle_s, self._clock = settle_s, clock
        self._position = load_position(state)
        self._file: BinaryIO | None = None
        self._reader: LineReader | WholeReader | None = None
        self._change, self._changed_at = (0, 0, 0), 0.0
        self._has_made_sense = self._position.offset > 0

    def poll(self, last: bool = False) -> bool:
        """Returns whether more may be ready at once. With `last`, it does not wait for a post to settle."""
        file = self._file or self._resume()
        if file is None:
            self._position.looked_at = self._clock()
            return False
        status = os.fstat(file.fileno())
        quiet_s = math.inf if last else self._quiet_s(status)
        if not self._position.fits(file):
            return (status.st_size > 0 or quiet_s >= _HANDOVER_SECONDS) and self._rewritten(file)
        is_over = self._is_replaced(status) and (quiet_s >= _HANDOVER_SECONDS or not status.st_nlink)
        # A file that was saved anew under its name goes on there, and its last post may too.
        is_final = is_over and status.st_nlink > 0
        if self._advance(file, status, FINAL if is_final else min(quiet_s / self._settle_s, FINAL - 1)):
            return True
        if is_over:
            self._move_on(status)
        return is_over

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._reader = None

    def _open(self, path: Path) -> BinaryIO:
        file = path.open("rb", buffering=0)
        self.close()
        self._file = file
        self._position.inode = os.fstat(file.fileno()).st_ino
        return file

    def _resume(self) -> BinaryIO | None:
        try:
            moved = self._position.inode not in (0, self._log.path.stat().st_ino)
        except FileNotFoundError:
            moved = True
        rotated = find_rotated(self._log.path, self._position, by_content=False) if moved else None
        try:
            return self._open(rotated or self._log.path)
        except FileNotFoundError:
            return None

    def _quiet_s(self, status: os.stat_result) -> float:
        change = status.st_ino, status.st_size, status.st_mtime_ns
        if change != self._change:
            is_first_look = not any(self._change)
            self._change = change
            self._changed_at = min(self._clock(), status.st_mtime if is_first_look else math.inf)
        return self._clock() - self._changed_at

    def _is_replaced(self, status: os.stat_result) -> bool:
        try:
            return not os.path.samestat(self._log.path.stat(), status)
        except FileNotFoundError:
            return False

    def _rewritten(self, file: BinaryIO) -> bool:
        position, size = self._position, os.fstat(file.fileno()).st_size
        is_edit = position.starts_alike(file) and size >= position.offset * 0.9
        if copy := find_rotated(self._log.path, position, by_content=True):
            self._open(copy)
        elif is_edit or (size and position.sent):
            self._reader, position.offset = None, 0  # ids tell what is new in it
        else:
            self._start_over()
        return True

    def _move_on(self, finished: os.stat_result) -> None:
        later = rotated_after(self._log.path, finished) if finished.st_nlink else None
        rotated = find_rotated(self._log.path, self._position, by_content=False) or later
        self._open(later or self._log.path)
        if rotated:
            self._start_over()

    def _start_over(self) -> None:
        old = self._position
        salt = digest(old.salt, old.mark)
        self._position = Position(inode=old.inode, salt=salt, looked_at=old.looked_at)
        self._reader = None
        self._position.save(self._state)

    def _advance(self, file: BinaryIO, status: os.stat_result, calm: float) -> bool:
        position, now = self._position, self._clock()
        self._note_look(status, now)
        self._reader = self._reader or self._new_reader(file, calm)
        if self._reader is None:
            return False
        step = self._reader.step(file, position, calm)
        if not step.records and step.offset == position.offset and step.sent is None:
            return False
        if position.offset < position.history_end:
            history = _as_history(step.records, position.history_ts)
            records = list(saying_more_follows(history, to_the_end=not step.is_full))
        else:
            records = _as_live(step.records)
        # Delivery can take hours, and the file can change meanwhile.
        position.move_to(file, step.offset)
        position.history_end = 0 if step.offset >= position.history_end else position.history_end
        position.sent = position.sent if step.sent is None else step.sent
        self._deliver(records + self._explanation(records))
        position.save(self._state)
        return True

    def _note_look(self, status: os.stat_result, now: float) -> None:
        """What was written while nobody looked is history. Behind history that is not sent yet, nobody has."""
        position = self._position
        if position.offset < position.history_end:
            return
        is_unwatched = now - min(position.looked_at, status.st_mtime) > _LIVE_SECONDS
        if is_unwatched and status.st_size > position.offset:
            position.history_end, position.history_ts = status.st_size, min(status.st_mtime, now)
        elif now - position.looked_at < _NOTE_SECONDS:
            return
        position.looked_at = now
        position.save(self._state)  # so that a second try states the same times

    def _explanation(self, records: list[Record]) -> list[Record]:
        if self._has_made_sense or not records or isinstance(self._reader, WholeReader):
            return []
        self._has_made_sense = True
        if all(isinstance(record.event, BadEvent) for record in records):
            return [Record(self._log.name, BadEvent(f"no events so far: {EXPECTED}"))]
        return []

    def _new_reader(self, file: BinaryIO, calm: float) -> LineReader | WholeReader | None:
        head = read_at(file, 0, HEAD_BYTES)
        kind = detect(self._log, head)
        if not head.strip() or (kind is Format.UNKNOWN and calm < 1 and len(head) < HEAD_BYTES):
            return None  # the next lines may tell
        if kind in (Format.TRANSCRIPT, Format.INBOX):
            raise CannotFollow("this is from Claude Code: `spiralwatch connect claude-code` follows it live")
        if kind in (Format.SLACK_DAY, Format.SLACK_ZIP):
            raise CannotFollow("this is an export, which does not grow: use `spiralwatch send`")
        is_lines = json.detect_encoding(head).startswith("utf-8") and not _JSON_DOCUMENT.match(head)
        if is_lines and kind not in (Format.CSV, Format.MARKDOWN):
            return LineReader(self._log, self._position)
        return WholeReader(self._log, kind)


def _as_live(records: list[Record]) -> list[Record]:
    """Times that agents write are often hours off, so the service stamps these as they arrive."""
    return [
        r if isinstance(r.event, BadEvent) else Record(r.where, replace(r.event, ts=None)) for r in records
    ]


def _as_history(records: list[Record], written_by: float) -> list[Record]:
    """An event with no time would be stamped on arrival, and page as if it were happening now."""
    records = list(with_times(records))
    for _where, event in records:
        if not isinstance(event, BadEvent) and event.ts is None:
            # Weeks of work that share one time look like a burst, which must be over by now.
            # A gate is not made older, since that could make it dark.
            event.ts = written_by - _BURST_SECONDS * isinstance(event, Post | MemoryWrite)
    return records
