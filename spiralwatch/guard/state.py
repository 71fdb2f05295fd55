"""All that is kept of one slot: its facts' history, its holds, and deletes that wait."""

from typing import Literal

import msgspec
from msgspec import field

from spiralwatch.guard.history import History
from spiralwatch.guard.protocol import Grounds

HoldState = Literal["held", "released", "applied", "rejected", "observed", "too_deep"]
RELEASE_SECONDS = 86400  # how long a released write may wait for an agent to make it
_CLOSED_HOLDS = 20
MOST_WITNESSES = 20


class Hold(msgspec.Struct, omit_defaults=True):
    """A write of one fact that was stopped."""

    id: str
    key: str  # of the fact
    state: HoldState
    proposed: str
    standing: str
    corrected_by: str
    at: float
    expires_at: float
    witnesses: dict[str, Grounds] = {}  # by agent
    removes: list[str] = []  # the corrections that its witnesses asked to delete
    released_by: str | None = None

    def release(self, by: str, now: float) -> None:
        self.state, self.released_by, self.expires_at = "released", by, now + RELEASE_SECONDS


class WaitingDelete(msgspec.Struct):
    """The first half of a change, which was refused until the second shows what the change is."""

    keys: list[str]
    whole: bool  # of the entire slot
    grounds: Grounds
    until: float


class SlotState(msgspec.Struct, omit_defaults=True):
    slot: str
    history: History = field(default_factory=History)
    last_write: str | None = None
    holds: list[Hold] = []  # oldest first
    waiting: dict[str, WaitingDelete] = {}  # by agent

    def open_holds(self) -> list[Hold]:
        return [hold for hold in self.holds if hold.state == "held"]

    def hold_on(self, key: str, now: float) -> Hold | None:
        """The one that is waiting, or has been released and not yet written."""
        live = (hold for hold in self.holds if hold.state in ("held", "released") and now < hold.expires_at)
        return next((hold for hold in live if hold.key == key), None)

    def add_hold(self, hold: Hold) -> None:
        closed = [
            h for h in self.holds if h.state != "held" and (h.state != "released" or h.expires_at < hold.at)
        ]
        stale = {h.id for h in closed[:-_CLOSED_HOLDS]}
        self.holds = [*(h for h in self.holds if h.id not in stale), hold]


load_state = msgspec.json.Decoder(SlotState).decode
