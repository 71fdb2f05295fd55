"""What only a person decides."""

from spiralwatch import limits
from spiralwatch.events import SlotChange
from spiralwatch.guard.memory import Memory, changing
from spiralwatch.guard.overview import can_approve
from spiralwatch.guard.protocol import check_name
from spiralwatch.health.reader import NotFound
from spiralwatch.pipeline import Pipeline
from spiralwatch.store import guard as stored

PERSON = "a person"


def unlock(pipeline: Pipeline, mission: str, slot: str, reason: str | None = None) -> None:
    """The value that stands stays."""
    check_name(mission, "a mission's name")
    with changing(pipeline, mission, "operator") as memory:
        if not memory.is_locked(slot):
            raise NotFound(f"the mission has no locked slot named {slot!r}")
        _unlock(memory, slot, reason)


def approve(pipeline: Pipeline, mission: str, slot: str, hold_id: str) -> None:
    """The service cannot reach the memory server, so the write is made when an agent next proposes it."""
    check_name(mission, "a mission's name")
    with changing(pipeline, mission, "operator") as memory:
        memory.load([slot])
        holds = memory.states[slot].holds
        if (hold := next((h for h in holds if h.id == hold_id and can_approve(h)), None)) is None:
            raise NotFound(f"the slot {slot!r} has no held or rejected write {hold_id!r}")
        for same in holds:  # a rejected write may have been proposed again since
            if same is hold or (same.key == hold.key and same.state == "held"):
                same.release(PERSON, memory.now)
        if memory.is_locked(slot):
            _unlock(memory, slot, f"approved the held write {hold.id}")


def freeze(pipeline: Pipeline, mission: str, pattern: str) -> None:
    """The mission need not have begun."""
    check_name(mission, "a mission's name")
    check_name(pattern, "a pattern", limits.SLOT_CHARS)
    with pipeline.database.write() as connection:
        stored.freeze(connection, mission, pattern)


def unfreeze(pipeline: Pipeline, mission: str, pattern: str) -> None:
    with pipeline.database.write() as connection:
        if stored.unfreeze(connection, mission, pattern):
            return
    if pattern in pipeline.settings.frozen_slots:
        raise NotFound(f"{pattern!r} is frozen by the setting `frozen_slots`; change it there")
    raise NotFound(f"the mission has no frozen pattern {pattern!r}")


def _unlock(memory: Memory, slot: str, reason: str | None) -> None:
    assert memory.work
    memory.work.append(SlotChange(mission=memory.name, slot=slot, state="unlocked", reason=reason))
