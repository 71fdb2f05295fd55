"""The detectors that every mission has. A field's name is part of the stored state."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import field

from spiralwatch.detectors.activity import Activity
from spiralwatch.detectors.agents import Agents
from spiralwatch.detectors.base import Detector
from spiralwatch.detectors.concessions import Concessions
from spiralwatch.detectors.corrections import Corrections
from spiralwatch.detectors.gates import Gates
from spiralwatch.detectors.locks import Locks
from spiralwatch.detectors.markers import Markers
from spiralwatch.detectors.residue import Residue
from spiralwatch.detectors.reversals import Reversals
from spiralwatch.detectors.rulings import Rulings
from spiralwatch.detectors.spiral import Spiral
from spiralwatch.detectors.timeline import Timeline
from spiralwatch.detectors.unread import Unread


class Detectors(msgspec.Struct):
    agents: Agents = field(default_factory=Agents)
    corrections: Corrections = field(default_factory=Corrections)
    spiral: Spiral = field(default_factory=Spiral)
    timeline: Timeline = field(default_factory=Timeline)
    unread: Unread = field(default_factory=Unread)
    concessions: Concessions = field(default_factory=Concessions)
    gates: Gates = field(default_factory=Gates)
    reversals: Reversals = field(default_factory=Reversals)
    residue: Residue = field(default_factory=Residue)
    locks: Locks = field(default_factory=Locks)
    rulings: Rulings = field(default_factory=Rulings)
    markers: Markers = field(default_factory=Markers)
    activity: Activity = field(default_factory=Activity)


_TYPES: dict[str, type[Detector]] = {f.name: f.type for f in msgspec.structs.fields(Detectors)}
NEEDS = [cls.needs for cls in _TYPES.values() if "needs" in vars(cls)]


class Hooks(dict[str, list[Callable[..., Any]]]):
    """By a hook's name, that method of each of a mission's detectors that has one."""

    def __init__(self, detectors: Detectors) -> None:
        self._detectors = detectors

    def __missing__(self, hook: str) -> list[Callable[..., Any]]:
        self[hook] = [getattr(getattr(self._detectors, name), hook) for name in _HAVING[hook]]
        return self[hook]


_HAVING = {hook: [name for name, cls in _TYPES.items() if hook in vars(cls)] for hook in vars(Detector)}
