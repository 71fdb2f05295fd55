"""A CSV log, one event a row."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from spiralwatch import limits
from spiralwatch.events import BadEvent
from spiralwatch.ingest.logs import Log
from spiralwatch.ingest.mapping import FIELDS, Mapping, plain
from spiralwatch.ingest.records import Record
from spiralwatch.text import excerpt

_TITLE_LINES = 50
_DAY_NUMBER = re.compile(r"[45]\d{4}([.,]\d+)?")  # the years 2009 to 2064

csv.field_size_limit(max(csv.field_size_limit(), limits.EVENT_BYTES))


class Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]


def find_header(text: str, mapping: Mapping) -> Header | None:
    """The columns that must be there tell both the delimiter, and the header from a title above it."""
    choices = [
        {plain(mapping.name_of(name)) for name in names} for names in (("agent", "text"), ("type", "mission"))
    ]
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:65536]], delimiter=delimiter, skipinitialspace=True))
            columns = list(map(plain, cells))
            if any(needed.issubset(columns) for needed in choices):
                return Header(number, delimiter, columns)
    return None


def read_csv(log: Log, text: str, growing: bool = False) -> Iterator[Record]:
    """While the file is `growing`, a quote that is still open at its end is no problem."""
    header = find_header(text, log.mapping)
    if header is None:
        agent, body = log.mapping.name_of("agent"), log.mapping.name_of("text")
        problem = (
            f"expected a header row with the columns `{agent}` and `{body}`, but the file starts"
            f" {excerpt(text, 80)!r}; name its columns with --mapping agent=COLUMN --mapping text=COLUMN"
        )
        yield Record(log.name, BadEvent(problem))
        return
    mapped = set(map(plain, log.mapping.names.values()))
    for column in sorted(mapped | FIELDS):
        found = header.columns.count(column)
        if found > 1 or (not found and column in mapped):
            problem = f"the header has {'more than one' if found else 'no'} column `{column}`"
            yield Record(log.where(header.line), BadEvent(problem))
            return
    for line, cells in _rows(text, header, growing):
        if isinstance(cells, BadEvent):
            yield Record(log.where(line), cells)
        elif _DAY_NUMBER.fullmatch(ts := cells.get(plain(log.mapping.name_of("ts")), "")):
            problem = f"the time {ts} looks like a spreadsheet's day number; format its column as a date"
            yield Record(log.where(line), BadEvent(problem))
        elif record := log.row(line, cells):
            yield record


def _rows(text: str, header: Header, growing: bool) -> Iterator[tuple[int, dict[str, str] | BadEvent]]:
    lines = io.StringIO(text).readlines()
    start = header.line
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line = start + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells[len(header.columns) :]):
                    yield (
                        line,
                        BadEvent(
                            f"more cells than the header has; quote text that holds {header.delimiter!r}"
                        ),
                    )
                elif any(cells) and list(map(plain, cells)) != header.columns:
                    yield (
                        line,
                        {name: cell for name, cell in zip(header.columns, cells, strict=False) if cell},
                    )
                line = start + reader.line_num + 1
            return
        except csv.Error as error:
            if growing and "end of data" in str(error):
                return
            yield line, BadEvent(f"not valid CSV ({error}); a quote inside quoted text is written twice")
            start = line  # a stray quote must not swallow the rows after it
