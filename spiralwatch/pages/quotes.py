"""Agents' text cut to a size that a page can hold, around the sentence that matters."""

from typing import NamedTuple

import msgspec

from spiralwatch.health.evidence import PostView

_GAP = " … "
_SENTENCE_CHARS = 1000


class Quote(NamedTuple):
    before: str
    marked: str
    after: str
    whole: bool


def quote_post(post: PostView, chars: int) -> Quote:
    """About `chars` of a post, and its revising sentence wherever that lies."""
    text, sentence = post.text, post.evidence or ""
    marked = _head(sentence, _SENTENCE_CHARS)
    found = text.find(sentence)
    if found < 0:  # it lies past the part of a long post that a view holds
        return Quote(_head(text, chars // 2).removesuffix("…") + _GAP, marked, " …" * post.cut, False)
    before, after = text[:found], text[found + len(sentence) :]
    room = max(chars // 3, chars - len(after))
    shown_before = _tail(before, room)
    shown_after = _head(after, chars - min(room, len(before)))
    whole = not post.cut and (shown_before, marked, shown_after) == (before, sentence, after)
    return Quote(shown_before, marked, shown_after + "…" * (post.cut and shown_after == after), whole)


def quote_value(value: object, chars: int) -> str:
    return _head(value if isinstance(value, str) else msgspec.json.encode(value).decode(), chars)


def _head(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    space = text.rfind(" ", max(0, chars - 30), chars)
    return text[: space + 1 if space >= 0 else chars] + "…"


def _tail(text: str, chars: int) -> str:
    return _head(text[::-1], chars)[::-1]
