"""The gate's two files: a mapping for a memory server that it does not know, and the agents' tokens."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from spiralwatch.guard.protocol import FOUND, GATE, OUTSIDE, check_name
from spiralwatch.settings import BadSettings

SHORTEST_TOKEN = 16


class Mapping(msgspec.Struct, forbid_unknown_fields=True):
    """With `read_only` alone, the server is the reference server with more tools."""

    read: str | None = None  # the tool that gives one key's value
    write: list[str] = []
    delete: list[str] = []
    read_only: list[str] = []
    slot: tuple[str, ...] = ("key",)  # the arguments that name a slot
    value: str = "value"  # the argument that holds what is written
    result: str | None = None  # where the value is in the read tool's JSON; unset, it is the whole text
    missing: str | None = None  # what the read tool says of a key that is not there


def load_mapping(path: Path) -> Mapping:
    table = _toml(path)
    lists = ("write", "delete", "read_only", "slot")
    table |= {name: [table[name]] for name in lists if isinstance(table.get(name), str)}
    try:
        mapping = msgspec.convert(table, Mapping)
    except msgspec.ValidationError as error:
        raise BadSettings(f"{path}: {error}") from None
    if table.keys() - {"read_only"} and not (mapping.read and mapping.write and mapping.slot):
        raise BadSettings(f"{path}: a mapping needs `read`, `write` and `slot`")
    tools = [*filter(None, [mapping.read]), *mapping.read_only]
    if both := set(tools) & {*mapping.write, *mapping.delete} or set(mapping.write) & set(mapping.delete):
        raise BadSettings(f"{path}: the tool {min(both)!r} is given two roles")
    return mapping


def load_tokens(path: Path) -> dict[str, str]:
    """By agent."""
    tokens = _toml(path)
    if not tokens:
        raise BadSettings(f'{path} names no agent; write one line for each, as NAME = "TOKEN"')
    for agent, token in tokens.items():
        check_agent(agent)
        if not (isinstance(token, str) and len(token) >= SHORTEST_TOKEN and _is_one_word(token)):
            raise BadSettings(
                f"{path}: the token of {agent!r} must be a string of at least {SHORTEST_TOKEN} ASCII characters"
                " with no space (put a name that has a dot in quotes)"
            )
    if len(set(tokens.values())) < len(tokens):
        raise BadSettings(f"{path}: two agents have the same token, so the gate could not tell them apart")
    return tokens


def check_agent(name: str) -> None:
    check_name(name, "an agent's name")
    if name in (FOUND, OUTSIDE, GATE):
        raise BadSettings(f"{name!r} is the gate's own word, and cannot name an agent")


def _is_one_word(token: str) -> bool:
    return token.isascii() and token.isprintable() and " " not in token


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSettings(f"{path}: {error}") from None
