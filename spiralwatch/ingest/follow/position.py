"""How far a file has been sent, and keeping that across a crash."""

import os
from pathlib import Path
from typing import BinaryIO

import msgspec
import xxhash

_MARK_BYTES = 4096


class Position(msgspec.Struct):
    inode: int = 0
    offset: int = 0
    mark: str = ""  # of the bytes before `offset`, since inodes are reused and files are rewritten in place
    first_line: str = ""
    salt: str = ""  # new with each file that takes the name
    sent: list[tuple[str, str]] = []  # for files that are read whole: each event's content id and author
    looked_at: float = 0
    # The bytes before `history_end` were written while nobody watched, by `history_ts` at the latest.
    history_end: int = 0
    history_ts: float = 0

    def fits(self, file: BinaryIO) -> bool:
        return not self.offset or _mark(file, self.offset) == self.mark

    def starts_alike(self, file: BinaryIO) -> bool:
        return _first_line(file) == self.first_line

    def move_to(self, file: BinaryIO, offset: int) -> None:
        self.offset, self.mark, self.first_line = offset, _mark(file, offset), _first_line(file)

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".tmp")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(self))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def load_position(path: Path) -> Position:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Position)
    except (FileNotFoundError, msgspec.DecodeError):
        return Position()  # ids make it safe to start over


def read_at(file: BinaryIO, offset: int, size: int = -1) -> bytes:
    file.seek(offset)
    return file.read(size)


def _mark(file: BinaryIO, offset: int) -> str:
    size = min(offset, _MARK_BYTES)
    return xxhash.xxh3_64_hexdigest(read_at(file, 0, size) + read_at(file, offset - size, size))


def _first_line(file: BinaryIO) -> str:
    return xxhash.xxh3_64_hexdigest(read_at(file, 0, _MARK_BYTES).partition(b"\n")[0].rstrip())
