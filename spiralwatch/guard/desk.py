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


def propose(pipeline: Pipeline, proposal: Proposal) -> Verdict:
    """An ordinary write is judged from a read, so it waits for no lock and no disk. Raises `BadEvent`."""
    write = proposal.write
    for change in write.changes:  # what could not be reported is not written
        _event(proposal.mission, write, change, write.id)
    if proposal.as_person:
        return Verdict("pass")
    with reading(pipeline, proposal.mission) as memory:
        memory.load(change.slot for change in write.changes)
        if not any(state.open_holds() for state in memory.states.values()):
            if all(_adds_only_news(memory, proposal, change) for change in write.changes):
                return Verdict("pass")
            _catch_up(memory, proposal)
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


def _adds_only_news(memory: Memory, proposal: Proposal, change: Change) -> bool:
    """The commonest write, which no rule stops. Seeing that takes no look at the slot's other facts."""
    state = memory.states[change.slot]
    earlier = (c for made in proposal.unreported for c in made.changes if c.slot == change.slot)
    if state.waiting or not all(c.after[: len(c.before)] == c.before for c in (change, *earlier)):
        return False
    history, added = state.history, by_key(change.after[len(change.before) :])
    is_known = any(key in history.removed or key in history.standing for key in added)
    return not (is_known or memory.is_frozen(change) or memory.is_locked(change.slot))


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
            memory.work.append(_event(memory.name, write, change, event_id))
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


def _event(mission: str, write: Write, change: Change, event_id: str | None) -> Event:
    value = value_of(change.shape, change.after)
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
