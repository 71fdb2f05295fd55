"""One mission's memory as the service knows it, inside one read or one transaction."""

import contextlib
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from sqlalchemy import Connection

from spiralwatch.alerts.catalog import SLOT_LOCKED
from spiralwatch.detectors.archive import Archive
from spiralwatch.detectors.mission import Mission
from spiralwatch.detectors.reversals import SLOTS, Slot
from spiralwatch.events import SlotChange
from spiralwatch.guard.protocol import RELATIONS_SUFFIX, Change
from spiralwatch.guard.state import SlotState, load_state
from spiralwatch.pipeline import Pipeline
from spiralwatch.pipeline.work import Work
from spiralwatch.settings import Settings
from spiralwatch.store import guard as stored
from spiralwatch.store import reads
from spiralwatch.store.archive import SqlArchive, encode


class Memory:
    """Changes to `states` are kept only by `changing`."""

    def __init__(self, connection: Connection, name: str, settings: Settings, now: float) -> None:
        self.name, self.settings, self.now = name, settings, now
        self.states: dict[str, SlotState] = {}
        self.mission_id: int | None = None
        self.mission: Mission | None = None
        self.archive = Archive()
        self.work: Work | None = None
        self._connection = connection

    def load(self, slots: Iterable[str]) -> None:
        wanted = set(slots) - self.states.keys()
        self.states |= {slot: SlotState(slot) for slot in wanted}
        if self.mission_id is not None:
            self.keep(stored.load_slots(self._connection, self.mission_id, wanted))

    def keep(self, rows: Iterable[bytes]) -> None:
        self.states |= {state.slot: state for state in map(load_state, rows)}

    def is_locked(self, slot: str) -> bool:
        """The alert is the lock, so whatever resolves the one opens the other."""
        return bool(self.mission and self.mission.episodes.is_running(SLOT_LOCKED, slot, self.now))

    def is_exempt(self, slot: str) -> bool:
        return (self.archive.get(SLOTS, slot) or Slot()).is_exempt(slot, self.settings)

    def is_frozen(self, change: Change) -> bool:
        """An entity's own relations are frozen with it."""
        names = {change.slot, change.slot.removesuffix(RELATIONS_SUFFIX)}
        return any(
            name == pattern or fnmatchcase(name, pattern) for pattern in self._frozen for name in names
        )

    def lock_if_overdue(self, state: SlotState) -> None:
        overdue = [hold for hold in state.open_holds() if hold.expires_at <= self.now]
        if not overdue:
            return
        assert self.work
        for hold in state.open_holds():  # no witness could reach the others either
            hold.state = "rejected"
        state.waiting = {}
        if not (self.is_locked(state.slot) or self.is_exempt(state.slot)):
            hold = overdue[0]
            reason = (
                f"{', '.join(hold.witnesses)} tried to undo a correction by {hold.corrected_by}, with no second"
                f' witness: back to "{hold.proposed}"'
            )
            self.work.append(SlotChange(mission=self.name, slot=state.slot, state="locked", reason=reason))

    @cached_property
    def _frozen(self) -> list[str]:
        return [*self.settings.frozen_slots, *stored.frozen_patterns(self._connection, self.name)]


@contextlib.contextmanager
def reading(pipeline: Pipeline, name: str) -> Iterator[Memory]:
    with pipeline.database.read() as connection:
        memory = Memory(connection, name, pipeline.settings, pipeline.clock())
        if found := reads.find_mission(connection, name):
            memory.mission_id, memory.mission = found.id, found.mission
            memory.archive = SqlArchive(connection, found.id)
        yield memory


@contextlib.contextmanager
def changing(pipeline: Pipeline, name: str, source: str = "gate") -> Iterator[Memory]:
    """Holds the mission against every other worker, and commits the slots together with its events."""
    with pipeline.work(source) as work:
        work.lock([name], create=True)
        held = work.held[name]
        memory = Memory(work.connection, name, pipeline.settings, work.now)
        memory.work, memory.mission_id, memory.archive = work, held.id, held.archive
        memory.mission = held.mission if held.runner else None
        yield memory
        stored.save_slots(work.connection, [_row(held.id, state) for state in memory.states.values()])


def _row(mission_id: int, state: SlotState) -> dict[str, object]:
    return {
        "mission_id": mission_id,
        "key": stored.key_of(state.slot),
        "state": encode(state),
        "held_at": state.holds[-1].at if state.holds else None,
        "due_at": min((hold.expires_at for hold in state.open_holds()), default=None),
    }
