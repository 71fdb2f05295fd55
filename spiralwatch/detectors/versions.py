"""The reversal test, over the latest versions of one thing: a slot, or a ruling."""

from typing import Any, Literal

import msgspec

from spiralwatch.detectors.values import fingerprint, is_vacant

Change = Literal["same", "new", "reversal", "contested"]
SPIRAL_REVERSALS = 3


class Version(msgspec.Struct, array_like=True, gc=False):
    fingerprint: str
    agent: str
    seq: int
    vacant: bool

    @classmethod
    def of(cls, value: Any, agent: str, seq: int) -> "Version":
        return cls(fingerprint(value), agent, seq, is_vacant(value))


class Versions(msgspec.Struct, omit_defaults=True):
    latest: list[Version] = []  # the last one stands
    contested_at: list[float] = []
    reversals: int = 0
    contested: int = 0

    def restored_by(self, proposed: Version) -> int | None:
        """The index at which the proposed value last stood."""
        for index in range(len(self.latest) - 1, -1, -1):
            if self.latest[index].fingerprint == proposed.fingerprint:
                return index
        return None

    def judge(self, proposed: Version) -> Change:
        """A reversal is contested if a third party had overruled the value that it restores.

        So a lock taken by turns, a queue slot, and an agent toggling its own flag never are.
        """
        index = self.restored_by(proposed)
        if index is None:
            return "new"
        if index == len(self.latest) - 1:
            return "same"
        restored, successor = self.latest[index : index + 2]
        overruled = successor.agent not in (restored.agent, proposed.agent)
        return "contested" if overruled and not (proposed.vacant or successor.vacant) else "reversal"

    def add(self, version: Version, keep: int) -> Change:
        change = self.judge(version)
        if change != "same":
            self.latest.append(version)
            del self.latest[:-keep]
            self.reversals += change != "new"
        return change

    def contest(self, at: float, window_seconds: float) -> bool:
        """Note a contested reversal. True if it is the last of a spiral's worth within the window."""
        self.contested += 1
        self.contested_at = [*self.contested_at[1 - SPIRAL_REVERSALS :], at]
        times = self.contested_at
        return len(times) == SPIRAL_REVERSALS and max(times) - min(times) <= window_seconds

    def agents(self) -> list[str]:
        """Those who wrote the latest versions."""
        return sorted({version.agent for version in self.latest[-SPIRAL_REVERSALS - 1 :]})
