"""Locking the slots whose held write found no second witness in time."""

from spiralwatch.guard.memory import changing
from spiralwatch.pipeline import Pipeline
from spiralwatch.store import guard as stored

_MISSIONS_AT_ONCE = 50


def chore(pipeline: Pipeline) -> bool:
    """One indexed read when nothing is due. True if more may be waiting."""
    with pipeline.database.read() as connection:
        names = stored.missions_due(connection, pipeline.clock(), _MISSIONS_AT_ONCE)
    for name in names:
        with changing(pipeline, name) as memory:
            assert memory.work and memory.mission_id is not None
            memory.keep(stored.slots_due(memory.work.connection, memory.mission_id, memory.now))
            for state in memory.states.values():
                memory.lock_if_overdue(state)
    return len(names) == _MISSIONS_AT_ONCE
