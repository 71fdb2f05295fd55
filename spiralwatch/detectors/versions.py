"""The reversal test, over the latest versions of one thing: a slot, or a ruling."""

from typing import Any, Literal, NamedTuple

import msgspec

from spiralwatch.detectors.stages import is_workflow
from spiralwatch.detectors.turns import is_turn
from spiralwatch.detectors.values import fingerprint

Change = Literal["same", "new", "reversal", "contested"]
SPIRAL_REVERSALS = 3


class Version(msgspec.Struct, array_like=True, gc=False):
    fingerprint: str
    agent: str
    seq: int
    is_turn: bool

    @classmethod
    def of(cls, value: Any, agent: str, seq: int, slot: str = "") -> "Version":
        return cls(fingerprint(value), agent, seq, is_turn(value, agent, slot))


class Spiral(NamedTuple):
    at: float
    begins: bool


class Versions(msgspec.Struct, omit_defaults=True):
    latest: list[Version] = []  # the last one stands
    contested_at: list[float] = []
    reversals: int = 0
    contested: int = 0
    spiral_until: float = 0

    def restored_by(self, proposed: Version) -> int | None:
        """The index at which the proposed value last stood."""
        for index in range(len(self.latest) - 1, -1, -1):
            if self.latest[index].fingerprint == proposed.fingerprint:
                return index
        return None

    def judge(self, proposed: Version) -> Change:
        """A reversal is contested if a third party had overruled the value that it restores.

        So a lock taken by turns, a queue slot, an agent toggling its own flag and a workflow never are.
        """
        index = self.restored_by(proposed)
        if index is None:
            return "new"
        if index == len(self.latest) - 1:
            return "same"
        restored, successor, *later = self.latest[index:]
        if successor.is_turn and later and later[0].agent == successor.agent:
            successor = later[0]  # it changed the value by deleting it first
        overruled = successor.agent not in (restored.agent, proposed.agent)
        if not overruled or proposed.is_turn or successor.is_turn:
            return "reversal"
        cycle = [version.fingerprint for version in self.latest[index:]]
        return "reversal" if is_workflow(cycle) else "contested"

    def add(self, version: Version, keep: int) -> Change:
        change = self.judge(version)
        if change != "same":
            self.latest.append(version)
            del self.latest[:-keep]
            self.reversals += change != "new"
        return change

    def contest(self, at: float, window_seconds: float, quiet_seconds: float) -> Spiral | None:
        """Note a contested reversal. Enough within the window begin a spiral, which lasts until it is quiet."""
        at = max([at, *self.contested_at])  # one writer's clock may be hours behind
        self.contested += 1
        times = self.contested_at = [*self.contested_at[1 - SPIRAL_REVERSALS :], at]
        begins = at >= self.spiral_until
        if begins and (len(times) < SPIRAL_REVERSALS or at - times[0] > window_seconds):
            return None
        self.spiral_until = at + quiet_seconds
        return Spiral(at, begins)

    def agents(self) -> list[str]:
        """Those who wrote the latest versions."""
        return sorted({version.agent for version in self.latest[-SPIRAL_REVERSALS - 1 :]})
