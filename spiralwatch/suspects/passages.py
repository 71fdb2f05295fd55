"""A post or a write, as the sentences in it."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.posts import ref_of
from spiralwatch.events import MemoryWrite, Post
from spiralwatch.events.times import to_datetime
from spiralwatch.suspects.results import Quote
from spiralwatch.suspects.words import stems
from spiralwatch.text import excerpt

READ_CHARS, READ_SENTENCES = 20_000, 400  # of one event
_SENTENCE_CHARS = 500
_QUOTED_CHARS = 400
_WRAP = re.compile(r"\n(?<=[^\n]{44}[^.!?:\n]\n) {0,8}(?![-*+•#|>\s]|\w{1,2}[.)] |\w{1,30}:|[A-Z][a-z])")
_SENTENCE_ENDS = (". ", "! ", "? ", ".** ", '." ', ".” ")


class Sentence(NamedTuple):
    text: str
    words: frozenset[str]


class Passage:
    """The text is split when it is first needed."""

    def __init__(self, entry: Entry) -> None:
        assert isinstance(entry.event, Post | MemoryWrite)
        self.event = entry.event
        self.seq, self.ts, self.record = entry.seq, entry.ts, entry.record
        self.ref = ref_of(entry.event, entry.seq)
        self.slot = entry.event.slot if isinstance(entry.event, MemoryWrite) else None

    @cached_property
    def text(self) -> str:
        if isinstance(self.event, Post):
            return _unwrapped(self.event.text)
        lines, room = [], READ_CHARS
        for line in _lines(_decoded(self.event.value)):
            lines.append(line[:room])
            if (room := room - len(line) - 1) <= 0:
                break
        return "\n".join(lines)

    @cached_property
    def sentences(self) -> list[Sentence]:
        return split(self.text)

    @cached_property
    def context(self) -> frozenset[str]:
        """A slot's name may say what its value is about."""
        return frozenset(stems(self.slot or ""))

    def quote(self, text: str | None = None) -> Quote:
        shown = excerpt(text or self.text, _QUOTED_CHARS)
        number = self.record.number if self.record else None
        return Quote(self.ref, self.seq, to_datetime(self.ts), self.event.agent, shown, number, self.slot)


class Justification(Passage):
    """A write, with the reason that was given for it as its text."""

    def __init__(self, write: Passage) -> None:
        super().__init__(Entry(write.seq, write.ts, write.event, None))
        self.write = write

    @cached_property
    def text(self) -> str:
        assert isinstance(self.event, MemoryWrite)
        return _unwrapped(self.event.justification or "")


class Said(NamedTuple):
    """One sentence, where it stands."""

    passage: Passage
    place: int

    @property
    def sentence(self) -> Sentence:
        return self.passage.sentences[self.place]

    def quote(self) -> Quote:
        return self.passage.quote(self.sentence.text)


def split(text: str) -> list[Sentence]:
    """Quoted lines are somebody else's words, and are left out."""
    lines = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith(">"))
    for end in _SENTENCE_ENDS:
        lines = lines.replace(end, end[:-1] + "\n")
    pieces = (piece.strip().removeprefix("- ").removeprefix("* ") for piece in lines.split("\n") if piece)
    return [
        _sentence(piece[:_SENTENCE_CHARS]) for piece in itertools.islice(filter(None, pieces), READ_SENTENCES)
    ]


@functools.lru_cache(16_384)  # a live mission is searched again and again, and little of it is new
def _sentence(text: str) -> Sentence:
    return Sentence(text, frozenset(stems(text)))


def _unwrapped(text: str) -> str:
    return _WRAP.sub(" ", text[:READ_CHARS].replace("\r\n", "\n"))


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def _lines(value: Any) -> Iterator[str]:
    waiting = [("", value)]
    while waiting:
        label, value = waiting.pop()
        if isinstance(value, dict):
            waiting.extend((f"{key}: ", item) for key, item in reversed(value.items()))
        elif isinstance(value, list):
            waiting.extend((label, item) for item in reversed(value))
        elif value is not None:
            yield label + _unwrapped(str(value))
