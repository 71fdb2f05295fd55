"""What a foreign log calls our fields, and its rows as events."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from spiralwatch.events import BadEvent, Event
from spiralwatch.events.model import PostKind
from spiralwatch.ingest.records import Fields, Record, checked

TYPES = {cls.__struct_config__.tag for cls in get_args(Event)}
FIELDS = {"type", "parent_seq", *(name for cls in get_args(Event) for name in cls.__struct_fields__)}
# Left unmapped, a foreign `kind` or `role` is not ours: `kind: message` would switch the classifier off.
_SAME_EVERYWHERE = {"mission", "id", "ts", "agent", "text", "channel", "thread", "reply_to", "to"}
_KINDS = {*get_args(PostKind), "recanted"}
_PEOPLE = {"human", "person", "user"}


class BadMapping(ValueError):
    pass


def plain(name: object) -> str:
    """A name, whatever its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


@dataclass(frozen=True)
class Mapping:
    names: dict[str, str] = field(default_factory=dict)  # ours to theirs
    heading: str | None = None
    only: tuple[str, str] | None = None  # their field, and the value of the rows to keep

    def __bool__(self) -> bool:
        return bool(self.names or self.heading or self.only)

    def name_of(self, ours: str) -> str:
        return self.names.get(ours, ours)

    def record(self, where: str, row: Any, mission: str | None, default_mission: str) -> Record | None:
        """None for a row that `only` leaves out."""
        if not isinstance(row, dict):
            return Record(where, BadEvent(f"expected a JSON object, not {row!r:.60}"))
        cells = _by_plain_name(row)
        if self.only and plain(_find(cells, self.only[0])) != plain(self.only[1]):
            return None
        fields = self._fields(cells)
        fields["mission"] = mission or fields.get("mission") or default_mission
        if fields["type"] == "post":
            for ours in ("agent", "text"):
                if fields.get(ours) is None:
                    has = ", ".join(list(row)[:12])
                    return Record(
                        where, BadEvent(f"`{self.name_of(ours)}` is missing or empty; the row has: {has}")
                    )
        return checked(where, fields)

    def _fields(self, cells: Fields) -> Fields:
        stated = _find(cells, self.name_of("type"))
        is_ours = plain(stated) in TYPES if stated else not self
        fields = {name: cells[name] for name in cells.keys() & (FIELDS if is_ours else _SAME_EVERYWHERE)}
        fields |= {ours: _find(cells, theirs) for ours, theirs in self.names.items()}
        fields["type"] = plain(stated) if stated and (is_ours or "type" in self.names) else "post"
        if fields["type"] == "post":
            if plain(fields.get("kind")) not in _KINDS:
                fields.pop("kind", None)
            fields["role"] = "human" if plain(fields.get("role")) in _PEOPLE else "agent"
        return fields


def _by_plain_name(row: Fields) -> Fields:
    return {plain(name): value for name, value in row.items()}


def _find(cells: Fields, name: str) -> Any:
    """A dot in a name reaches into an object, unless a field has that very name."""
    if plain(name) in cells:
        return cells[plain(name)]
    outer, _, inner = name.partition(".")
    nested = cells.get(plain(outer))
    return _find(_by_plain_name(nested), inner) if inner and isinstance(nested, dict) else None


def load_mapping(options: Iterable[str]) -> Mapping:
    """Each option is `FIELD=NAME`, or the path of a TOML file of such pairs."""
    pairs: dict[str, Any] = {}
    for option in options:
        ours, is_pair, theirs = option.partition("=")
        try:
            given = {ours: theirs} if is_pair else tomllib.loads(Path(option).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise BadMapping(
                f"{option}: {cause}; expected FIELD=NAME, or a TOML file of such pairs"
            ) from None
        pairs |= _by_plain_name(given)
    for ours, theirs in pairs.items():
        if ours not in FIELDS | {"heading", "only"}:
            raise BadMapping(f"no field `{ours}`; the usual ones are agent, text, ts, id, thread and heading")
        if not isinstance(theirs, str) or not theirs.strip():
            raise BadMapping(f"`{ours}` needs a name, as text")
    heading, only = pairs.pop("heading", None), pairs.pop("only", None)
    if heading:
        named = re.findall(r"\{(\w+)\}", heading)
        wanted = [name for name in named if name != "_"]
        if "agent" not in named or not FIELDS.issuperset(wanted) or len(set(wanted)) < len(wanted):
            raise BadMapping(
                "`heading` needs {agent}, and may have other fields of a post once each, or {_} for any text:"
                " '## {ts} {agent}'"
            )
    if only and "=" not in only:
        raise BadMapping("`only` needs a field and its value, such as only=event=message")
    return Mapping(pairs, heading, tuple(only.split("=", 1)) if only else None)
