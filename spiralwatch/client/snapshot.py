"""Any Python value as JSON, taken at once so that the agent may go on changing the original."""

import json
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

# Addresses are reused, so they would make two unrelated objects look like a value that came back.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def _stand_in(thing: Any) -> Any:
    if isinstance(thing, str):
        return str.__str__(thing)
    if hasattr(thing, "model_dump"):  # pydantic
        return thing.model_dump()
    if hasattr(thing, "tolist"):  # numpy, torch
        return thing.tolist()
    if hasattr(thing, "to_dict"):  # a data frame, which iterates over its column names only
        return thing.to_dict()
    if isinstance(thing, Mapping):
        return dict(thing)
    if isinstance(thing, Collection):
        return list(thing)
    return _ADDRESS.sub("", str(thing))


def plain(value: Any) -> Any:
    """A copy made of JSON's types. What JSON cannot express becomes its text."""
    try:
        copy = msgspec.to_builtins(value, enc_hook=_stand_in, str_keys=True, order="deterministic")
    except (TypeError, ValueError, RecursionError):  # keys that are tuples or of mixed types, or a cycle
        copy = _piece_by_piece(value, ())
    # As JSON, NaN would be null, which deletes.
    return str(copy) if type(copy) is float and not math.isfinite(copy) else copy


def _piece_by_piece(value: Any, within: tuple[int, ...]) -> Any:
    if id(value) in within:
        return "..."
    within = (*within, id(value))
    if isinstance(value, Mapping):
        return {str(key): _piece_by_piece(item, within) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_piece_by_piece(item, within) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    try:
        return msgspec.to_builtins(value, enc_hook=_stand_in, str_keys=True)
    except (TypeError, ValueError, RecursionError):
        return _ADDRESS.sub("", repr(value))


_encode = msgspec.json.Encoder(enc_hook=_stand_in).encode


def to_json(fields: Any) -> bytes:
    try:
        return _encode(fields)
    except UnicodeEncodeError:  # half of an emoji, from a model's output that was cut short
        return json.dumps(plain(fields)).encode()
