"""What a person sees of the write gate: held writes, and locked and frozen slots."""

from dataclasses import dataclass
from datetime import datetime

from spiralwatch.alerts.catalog import SLOT_LOCKED
from spiralwatch.events.times import to_datetime
from spiralwatch.guard.state import Hold, HoldState, load_state
from spiralwatch.health.reader import Reader, no_such_mission
from spiralwatch.store import guard as stored
from spiralwatch.store import reads

LISTED_HOLDS = 100


@dataclass(slots=True)
class Witness:
    agent: str
    justification: str | None
    evidence: tuple[str, ...]
    trace_hash: str | None


@dataclass(slots=True)
class HoldView:
    id: str
    slot: str
    state: HoldState
    proposed: str
    standing: str
    corrected_by: str
    at: datetime
    expires_at: datetime
    released_by: str | None
    can_approve: bool
    witnesses: list[Witness]


@dataclass(slots=True)
class LockView:
    slot: str
    since: datetime
    summary: str


@dataclass(slots=True)
class FrozenView:
    pattern: str
    from_settings: bool


@dataclass(slots=True)
class Overview:
    holds: list[HoldView]  # those that wait, then the latest
    locked: list[LockView]
    frozen: list[FrozenView]


def overview(reader: Reader, name: str) -> Overview:
    """A mission that has only a frozen layer so far has an overview too."""
    with reader.database.read() as connection:
        found = reads.find_mission(connection, name)
        patterns = stored.frozen_patterns(connection, name) if "\0" not in name else []
        if not (found or patterns):
            raise no_such_mission(name)
        rows = stored.slots_last_held(connection, found.id, LISTED_HOLDS) if found else []
    states = [load_state(row.state) for row in rows]
    holds = [_view(state.slot, hold) for state in states for hold in reversed(state.holds)]
    holds.sort(key=lambda hold: (hold.state == "held", hold.at), reverse=True)
    locked = [
        LockView(episode.subject, to_datetime(episode.start), episode.summary)
        for episode in (found.mission.episodes.open.values() if found else ())
        if found and episode.subject and episode is found.mission.episodes.get(SLOT_LOCKED, episode.subject)
    ]
    frozen = [FrozenView(pattern, True) for pattern in reader.settings.frozen_slots]
    return Overview(holds[:LISTED_HOLDS], locked, frozen + [FrozenView(p, False) for p in sorted(patterns)])


def can_approve(hold: Hold) -> bool:
    return hold.state in ("held", "rejected")


def _view(slot: str, hold: Hold) -> HoldView:
    return HoldView(
        hold.id,
        slot,
        hold.state,
        hold.proposed,
        hold.standing,
        hold.corrected_by,
        to_datetime(hold.at),
        to_datetime(hold.expires_at),
        hold.released_by,
        can_approve(hold),
        [Witness(agent, g.justification, g.evidence, g.trace_hash) for agent, g in hold.witnesses.items()],
    )
