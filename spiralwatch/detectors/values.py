"""Comparing values by meaning, as far as that is safe."""

import contextlib
import itertools
import re
import string
from typing import Any

import msgspec
import xxhash

_encode = msgspec.json.Encoder(order="deterministic").encode
_PUNCTUATION = string.punctuation + "“”‘’—–…"
_PLAIN_WORD = re.compile(r"(?:[A-Z][a-z]*|[A-Z]+|[\d.]*)[.,:;]?")  # the commonest cases, told quickly


def fingerprint(value: Any) -> str:
    """Equal for values that differ only in key order, spacing or the letter case of prose."""
    return xxhash.xxh3_64_hexdigest(_encode(_normalised(value)))


def _normalised(value: Any, *, in_text: bool = False) -> Any:
    if isinstance(value, str):
        if not in_text and value.lstrip().startswith(("{", "[")):
            with contextlib.suppress(ValueError, RecursionError):
                return _normalised(msgspec.json.decode(value), in_text=True)
        return _prose(value)
    if isinstance(value, dict):
        return {key: _normalised(item, in_text=in_text) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item, in_text=in_text) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _prose(text: str) -> str:
    """The text in lower case, and after it the words whose case matters, as they were."""
    words = text.split()
    cased = [word for word in itertools.filterfalse(str.islower, words) if not _PLAIN_WORD.fullmatch(word)]
    return "\0".join(
        [" ".join(words).lower().removesuffix("."), *(w.rstrip(".") for w in cased if _case_matters(w))]
    )


def _case_matters(word: str) -> bool:
    """It does in a path, a key or a unit such as mW, and not in Word or WORD."""
    core = word.rstrip(_PUNCTUATION).lstrip("\"'“‘(*").replace("'", "").replace("’", "")
    is_prose = all(
        part.isalpha() and (part.isupper() or part[1:] == part[1:].lower()) for part in core.split("-")
    )
    return not is_prose and word != word.lower()
