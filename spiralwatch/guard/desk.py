"""Where gates come: to ask before a write, and to report it afterwards."""

from spiralwatch import limits
from spiralwatch.detectors.values import fingerprint
from spiralwatch.events import BadEvent, Event, encode_event
from spiralwatch.events.clean import to_event
from spiralwatch.guard import rules
from spiralwatch.guard.facts import by_key
from spiralwatch.guard.history import Origin
from spiralwatch.guard.memory import Memory, changing, reading
from spiralwatch.guard.protocol import (
    FOUND,
    OUTSIDE,
    Change,
    Proposal,
    Report,
    ReportReceipt,
    Verdict,
    Write,
    value_of,
)
from spiralwatch.pipeline import Pipeline


def are_news(pipeline: Pipeline, proposal: Proposal) -> bool:
    """Whether these facts may be added, whatever else their slots hold. If not, the write has to be proposed.

    That is the commonest write, and a gate can ask this while it is still reading the slots.
    """
    with reading(pipeline, proposal.mission) as memory:
        memory.load(change.slot for change in proposal.write.changes)
        return all(_is_news(memory, proposal, change) for change in proposal.write.changes)


def propose(pipeline: Pipeline, proposal: Proposal) -> Verdict:
    """An ordinary write is judged from a read, so it waits for no lock and no disk. Raises `BadEvent`."""
    write = proposal.write
    for change in write.changes:  # what could not be reported is not written
        _event(proposal.mission, write, change, write.id)
    if proposal.as_person:
        return Verdict("pass")
    with reading(pipeline, proposal.mission) as memory:
        _catch_up(memory, proposal)
        if not any(state.open_holds() for state in memory.states.values()):
            verdict = rules.judge(memory, write)
            if verdict == Verdict("pass"):
                return verdict
    with changing(pipeline, proposal.mission) as memory:
        _catch_up(memory, proposal)
        for change in write.changes:
            memory.lock_if_overdue(memory.states[change.slot])
        return rules.judge(memory, write)


def report(pipeline: Pipeline, written: Report) -> ReportReceipt:
    """In the order in which they were made. One that was reported before changes nothing."""
    with changing(pipeline, written.mission) as memory:
        memory.load(change.slot for write in written.writes for change in write.changes)
        return ReportReceipt([cause for write in written.writes for cause in _store(memory, write)])


def _is_news(memory: Memory, proposal: Proposal, addition: Change) -> bool:
    state = memory.states[addition.slot]
    earlier = (c for made in proposal.unreported for c in made.changes if c.slot == addition.slot)
    if state.waiting or state.open_holds() or any(c.after[: len(c.before)] != c.before for c in earlier):
        return False
    history = state.history
    is_known = any(key in history.removed or key in history.standing for key in by_key(addition.after))
    return not (is_known or memory.is_frozen(addition) or memory.is_locked(addition.slot))


def _catch_up(memory: Memory, proposal: Proposal) -> None:
    """Bring the proposal's slots to what the gate has just read."""
    write, earlier = proposal.write, proposal.unreported
    memory.load(change.slot for change in write.changes)
    if memory.work:
        memory.load(change.slot for made in earlier for change in made.changes)
        for made in earlier:
            _store(memory, made)
    else:
        for slot, state in memory.states.items():
            steps = [(made, change) for made in earlier for change in made.changes if change.slot == slot]
            known = next((n for n, (made, _) in enumerate(steps, 1) if made.id == state.last_write), 0)
            for made, change in steps[known:]:
                _account_for_drift(memory, made, change)
                _apply(memory, made, change)
    for change in write.changes:
        _account_for_drift(memory, write, change)


def _store(memory: Memory, write: Write) -> list[str]:
    assert memory.work
    if memory.archive.entry(write.id):
        return []
    refused = []
    for number, change in enumerate(write.changes):
        _account_for_drift(memory, write, change)
        try:
            event_id = f"{write.id}.{number}" if number else write.id
            is_turn = memory.states[change.slot].history.is_turn(change, write.agent)
            memory.work.append(_event(memory.name, write, change, event_id, is_turn=is_turn))
        except BadEvent as problem:
            refused.append(f"{change.slot}: {problem}")
    if write.observed:
        rules.note_observed(memory, write)
    for change in write.changes:
        _apply(memory, write, change)
    return refused


def _account_for_drift(memory: Memory, write: Write, change: Change) -> None:
    """Memory may be older than the gate, and a person or another program can edit it directly."""
    state = memory.states[change.slot]
    standing, found = state.history.standing, by_key(change.before)
    if standing.keys() == found.keys():
        return
    author = OUTSIDE if state.last_write else FOUND
    drift = Change(change.slot, change.shape, [], change.before)
    edit = Write(f"{write.id}-found", write.at, author, [drift])
    _apply(memory, edit, drift)
    if memory.work:
        try:
            memory.work.append(_event(memory.name, edit, drift, None))
        except BadEvent:
            return  # the write that follows is refused for the same cause, and says so


def _apply(memory: Memory, write: Write, change: Change) -> None:
    state = memory.states[change.slot]
    origin = Origin(write.agent, min(write.at, memory.now), write.id, write.grounds.is_argued)
    state.history.apply(change, origin, memory.settings.reversal_history)
    if write.agent not in (FOUND, OUTSIDE) or not state.last_write:
        state.last_write = write.id
    standing = state.history.standing
    for hold in state.holds:
        if hold.state in ("held", "released") and hold.key in standing:
            hold.state = "applied"
    state.waiting = {agent: w for agent, w in state.waiting.items() if standing.keys() >= set(w.keys)}


def _event(
    mission: str, write: Write, change: Change, event_id: str | None, *, is_turn: bool = False
) -> Event:
    value = value_of(change.shape, change.after)
    # The detector sees the whole entity, and not that the one fact that changed is a lock.
    if is_turn and change.after and change.shape != "value":
        value["turn"] = write.id
    if 0 < len(change.after) < len(change.before):
        before, after = by_key(change.before).keys(), by_key(change.after).keys()
        # A delete is never contested. Unmarked, a list that is filled and emptied would look like a reversal.
        if after < before and change.shape != "value":
            value["deleted"] = fingerprint(sorted(before - after))
    grounds = write.grounds
    event = to_event(
        {
            "type": "memory_write",
            "mission": mission,
            "id": event_id,
            "ts": write.at,
            "agent": write.agent,
            "slot": change.slot,
            "value": value,
            # Any item may be the id of a post, even of one that is still on its way.
            "derived_from": [ref for ref in grounds.evidence if len(ref) <= limits.NAME_CHARS],
            "justification": grounds.justification,
            "trace_hash": grounds.trace_hash,
            "evidence": grounds.evidence,
        }
    )
    if len(encode_event(event)) > limits.EVENT_BYTES:
        raise BadEvent(f"the slot would be larger than the limit of {limits.EVENT_BYTES:,} bytes")
    return event
