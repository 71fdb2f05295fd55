"""Bytes to JSON values: JSON Lines, an array or a single object. A bad value costs only itself."""

import codecs
import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from spiralwatch import limits
from spiralwatch.events.clean import to_event
from spiralwatch.events.model import BadEvent, Event

Piece = bytes | msgspec.Raw

_decode = msgspec.json.Decoder().decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*[\[{\]]")
_INDENTED_OBJECT = re.compile(rb'\s*\{[ \t]*\n\s*"')
_LINE_ENDS = re.compile(rb"[\r\n]\s++")
_MOST_COMMAS = 2_000_000  # an array with more may be too long to list at once
_HOPELESS_DEPTH = 200_000
_TOKEN = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{},]|[^\s"\[\]{},]++')


class TooLarge(BadEvent):
    pass


def parse_json(piece: Piece) -> Any:
    """Raises `BadEvent`."""
    if len(piece) > limits.EVENT_BYTES:
        raise TooLarge(f"the event is larger than the limit of {limits.EVENT_BYTES:,} bytes")
    try:
        try:
            return _decode(piece)
        except ValueError:
            # Python and JavaScript write JSON that a strict parser refuses: NaN, or half of an emoji.
            value = json.loads(bytes(piece), strict=False)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise BadEvent(f"the event is nested more than {limits.NESTING} deep") from None
    except UnicodeDecodeError as error:
        raise BadEvent(f"not UTF-8 text (at byte {error.start}); save it as UTF-8") from None
    except ValueError as error:
        raise BadEvent(f"not valid JSON: {getattr(error, 'msg', error)}") from None


def decode_event(piece: Piece) -> Event | BadEvent:
    try:
        return to_event(parse_json(piece))
    except BadEvent as problem:
        return problem.with_traceback(None)


def split_body(body: bytes) -> Iterable[Piece]:
    """The values of a request body, in order."""
    if body.count(b",") < _MOST_COMMAS:
        with contextlib.suppress(ValueError, RecursionError):
            return _decode_items(body)
    if body.count(b"\n") + body.count(b"\r") > 4 * limits.REQUEST_EVENTS:
        body = _LINE_ENDS.sub(b"\n", body)
    return (piece for _line, piece in split_stream(io.BytesIO(body)))


def split_stream(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each value's line number and bytes. JSON Lines are read as they come, so a file may be of any size."""
    head = stream.read(4)
    encoding = json.detect_encoding(head)
    if encoding.startswith("utf-8"):
        chunks: Iterable[bytes] = itertools.chain([head + stream.readline()], stream)
    else:
        chunks = [(head + stream.read()).decode(encoding, errors="replace").encode()]
    every_line = (line.removeprefix(codecs.BOM_UTF8) for chunk in chunks for line in chunk.splitlines())
    lines: Iterator[tuple[int, bytes]] = itertools.dropwhile(_is_blank, enumerate(every_line, 1))
    first = next(lines, None)
    if first is None:
        return
    lines = itertools.chain([first], lines)
    if not _is_json(first[1]):
        document = b"\n".join(line for _number, line in lines)
        if _ARRAY_OF_OBJECTS.match(document) or _INDENTED_OBJECT.match(document) or _is_json(document):
            yield from _split_document(document, first[0])
            return
        lines = enumerate(document.split(b"\n"), first[0])
    for number, line in itertools.filterfalse(_is_blank, lines):
        if _ARRAY_OF_OBJECTS.match(line):
            yield from _split_document(line, number)
        else:
            yield number, line


def _is_blank(numbered: tuple[int, bytes]) -> bool:
    return not numbered[1] or numbered[1].isspace()


def _is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _split_document(data: bytes, line: int) -> Iterator[tuple[int, bytes]]:
    """Cuts by brackets alone, so that one broken or deeply nested item leaves its neighbours whole."""
    depth = start = counted = 0
    in_array = False
    for token in _TOKEN.finditer(data):
        char = data[token.start()]
        if depth == 0:
            if char in b"]," or (char in b"[" and not in_array):  # the outer array's own punctuation
                in_array = char not in b"]"
                continue
            start = token.start()
            line += data.count(b"\n", counted, start)
            counted = start
        depth += (char in b"[{") - (char in b"]}")
        if depth <= 0:
            depth = 0
            yield line, data[start : token.end()]
        elif depth > _HOPELESS_DEPTH:
            break
    if depth:
        yield line, data[start:]
