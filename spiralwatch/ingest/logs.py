"""What the readers of a team's own log files share."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from spiralwatch.events import BadEvent
from spiralwatch.events.documents import parse_json
from spiralwatch.ingest.mapping import Mapping
from spiralwatch.ingest.records import Fields, Record, checked

_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Log:
    """A file, and what the user said about it."""

    path: Path
    mapping: Mapping
    mission: str | None = None

    @property
    def name(self) -> str:
        return "stdin" if self.path == Path("-") else str(self.path)

    def where(self, line: int) -> str:
        return f"{self.name}:{line}"

    def row(self, line: int, cells: Fields) -> Record | None:
        """A row of text cells, from `decode`."""
        if any(_UNDECODED.search(cell) for cell in cells.values()):
            return Record(self.where(line), BadEvent("not UTF-8 text; save it as UTF-8"))
        return self.mapping.record(self.where(line), cells, self.mission, Path(self.name).stem)

    def json_value(self, line: int, piece: bytes) -> Record | None:
        try:
            value = parse_json(piece)
        except BadEvent as problem:
            return Record(self.where(line), problem.with_traceback(None))
        if self.mapping.names or self.mapping.only:
            return self.mapping.record(self.where(line), value, self.mission, Path(self.name).stem)
        if self.mission and isinstance(value, dict):
            value["mission"] = self.mission
        return checked(self.where(line), value)


def decode(data: bytes) -> str:
    """With every line end a newline. Bytes that are not text are kept apart, and cost only their row."""
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    return re.sub(r"\r\r?\n|\r", "\n", text).replace("\ufeff", "")
