"""How an agent gives its reasons: optional arguments on every write tool, or the request's metadata."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from spiralwatch.gate.layout import BadCall
from spiralwatch.guard.protocol import Grounds

_STRINGS = {"type": "array", "items": {"type": "string"}}
_SCHEMAS: dict[str, dict[str, Any]] = {
    "justification": {"type": "string", "description": "If this corrects what memory says: why."},
    "evidence": _STRINGS
    | {
        "description": "The sources that you checked yourself, one for each item and with no comment: the id of"
        " a post or write, a file's path, a URL, a command."
    },
    "trace_hash": {"type": "string", "description": "The hash of your trace, only if you were given one."},
    "supersedes": _STRINGS | {"description": "Only when the write gate asks for it: the id that it names."},
}


def with_grounds(schema: dict[str, Any]) -> dict[str, Any]:
    own = schema.get("properties", {})
    return schema | {"properties": own | {_argument(name, own): field for name, field in _SCHEMAS.items()}}


def split_arguments(
    arguments: Mapping[str, Any], own: Collection[str], meta: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What is for the memory server, whose tool has the arguments `own`, and what is for the gate."""
    rest = dict(arguments)
    given = {name: rest.pop(_argument(name, own), None) for name in _SCHEMAS}
    # Metadata is set by the program around the model, so it outranks what the model says.
    return rest, {name: meta.get(f"spiralwatch/{name}") or value for name, value in given.items()}


def to_grounds(given: Mapping[str, Any]) -> Grounds:
    fields = {name: _strings(v) if "items" in _SCHEMAS[name] else _string(v) for name, v in given.items()}
    try:
        return msgspec.convert({name: value for name, value in fields.items() if value}, Grounds)
    except msgspec.ValidationError as error:
        raise BadCall(str(error).replace("`$.", "`")) from None


def _argument(name: str, own: Collection[str]) -> str:
    return f"gate_{name}" if name in own else name


def _string(value: Any) -> Any:
    return str(value).strip() if type(value) in (str, int) else value


def _strings(value: Any) -> list[Any]:
    if isinstance(value, str) and value.startswith("["):  # models do send a list as its JSON
        with contextlib.suppress(ValueError):
            value = msgspec.json.decode(value)
    items = map(_string, value if isinstance(value, list) else [value])
    return [item for item in items if item not in (None, "")]
