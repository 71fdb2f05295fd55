"""Finding where a log went when it was rotated."""

import contextlib
import os
import re
from pathlib import Path

from spiralwatch.ingest.follow.position import Position

_NOT_A_ROTATION = ("~", ".bak", ".tmp", ".swp", ".orig", ".gz", ".xz", ".bz2", ".zst", ".zip")


def find_rotated(path: Path, position: Position, by_content: bool) -> Path | None:
    """The file that `position` is in, under the name that it was moved to, or `by_content` copied to."""
    copy = None
    for other, status in _neighbours(path):
        if status.st_ino == position.inode or (by_content and position.offset):
            with contextlib.suppress(OSError), other.open("rb") as file:
                if position.fits(file):
                    if status.st_ino == position.inode:
                        return other
                    copy = other
    return copy


def rotated_after(path: Path, finished: os.stat_result) -> Path | None:
    """The next of the files that were rotated away unread, while the service or the watcher was down."""
    numbered = re.compile(rf"{re.escape(path.name)}[.-][\d_-]+")
    later = [
        (status.st_mtime_ns, other)
        for other, status in _neighbours(path)
        if numbered.fullmatch(other.name) and status.st_mtime_ns > finished.st_mtime_ns
    ]
    return min(later)[1] if later else None


def _neighbours(path: Path) -> list[tuple[Path, os.stat_result]]:
    found = []
    with contextlib.suppress(OSError):
        for other in sorted(path.parent.iterdir()):
            if (
                other != path
                and other.name.startswith(path.stem)
                and not other.name.endswith(_NOT_A_ROTATION)
            ):
                with contextlib.suppress(OSError):
                    if other.is_file():
                        found.append((other, other.stat()))
    return found
