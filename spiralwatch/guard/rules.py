"""The rules: what may become of one proposed write."""

import math
import secrets
from collections.abc import Iterable
from typing import Any, get_args

import msgspec

from spiralwatch.events.times import to_datetime
from spiralwatch.guard.evidence import objection
from spiralwatch.guard.facts import REWORDED, by_key, likeness, shown, words_of
from spiralwatch.guard.history import CHAIN_SECONDS, EDIT_SECONDS, Removal
from spiralwatch.guard.memory import Memory
from spiralwatch.guard.protocol import Change, Grounds, Outcome, Verdict, Write, is_type
from spiralwatch.guard.state import MOST_WITNESSES, Hold, HoldState, WaitingDelete
from spiralwatch.text import count, excerpt

# For this long, deleting a correction is taken for half of a stale repair. After it, the delete passes, and
# the correction is put back if the other half follows.
FRESH_CORRECTION_SECONDS = 86400
_MILDEST_FIRST: tuple[Outcome, ...] = get_args(Outcome)
_REASONS_SHOWN = 5


def judge(memory: Memory, write: Write) -> Verdict:
    """All of a call passes or none of it. Opens and releases holds in the slots' states."""
    cases = [_Case(memory, write, change) for change in write.changes]
    barred = [reason for case in cases for reason in case.bars()]
    stops = barred or [reason for case in cases for reason in case.examine()]
    if not stops:
        notes = [note for case in cases for note in case.notes]
        return Verdict("pass", " ".join(notes), [change for case in cases if (change := case.completion())])
    stops.sort(key=lambda stop: _MILDEST_FIRST.index(stop[0]), reverse=True)
    reasons = [text for _outcome, text in stops[:_REASONS_SHOWN]]
    if len(stops) > _REASONS_SHOWN:
        reasons.append(f"The call has {count(len(stops) - _REASONS_SHOWN, 'more problem')}.")
    repairs = [change for case in cases if (change := case.repair())]
    if repairs:
        reasons.append("The correction that you deleted just before is being put back.")
    return Verdict(stops[0][0], "\n".join(["Nothing in this call was written.", *reasons]), repairs)


def note_observed(memory: Memory, write: Write) -> None:
    """List what the gate would have held, for a write that was made without asking."""
    for change in write.changes:
        case = _Case(memory, write, change)
        for key, removal in case.reversed.items():
            case.state.add_hold(case.new_hold(key, removal, "observed", write.at))


Stop = tuple[Outcome, str]


class _Case:
    """One slot of a call."""

    def __init__(self, memory: Memory, write: Write, change: Change) -> None:
        self.memory, self.change, self.agent, self.grounds = memory, change, write.agent, write.grounds
        self.state = state = memory.states[change.slot]
        self.history = state.history
        self.name = f'"{excerpt(change.slot)}"'
        self.notes: list[str] = []
        self.before, self.after = by_key(change.before), by_key(change.after)
        self.as_called = self.after.keys()
        state.waiting = {agent: w for agent, w in state.waiting.items() if w.until > memory.now}
        self.waiting = None if write.observed else state.waiting.get(write.agent)
        self.completes = bool(self.waiting) and self._join_waiting_delete()
        self.added = {key: fact for key, fact in self.after.items() if key not in self.before}
        self.gone = {key: fact for key, fact in self.before.items() if key not in self.after}
        removals = {key: self.history.removed[key] for key in self.added.keys() & self.history.removed.keys()}
        self.is_watched = bool(removals or self.gone) and not memory.is_exempt(change.slot)
        contested = {
            k: r
            for k, r in removals.items()
            if self.is_watched and self.history.is_contested(k, write.agent, change.slot)
        }
        self.reversed = {key: removal for key, removal in contested.items() if removal.successor}
        self.undeleted = [removal for removal in contested.values() if not removal.successor]

    def bars(self) -> Iterable[Stop]:
        if self.change.before == self.change.after and not self.completes:
            return
        if self.memory.is_frozen(self.change):
            yield "frozen", f"{self.name} is part of the frozen reference layer, which only a person changes."
        elif self.memory.is_locked(self.change.slot):
            yield (
                "locked",
                f"{self.name} is locked, because a write that would undo a correction found no second witness."
                " Only a person can unlock it. Use the value that it holds.",
            )

    def examine(self) -> Iterable[Stop]:
        if not self.is_watched:
            return
        for key, removal in self.reversed.items():
            yield from self._reverse(key, removal)
        for removal in self.undeleted:
            if removal.write not in self.grounds.supersedes:
                yield (
                    "unconfirmed",
                    f'{removal.by} deleted "{shown(removal.fact)}" from {self.name} {_when(removal.at)}. If you are'
                    " working from an older copy, leave it deleted. If it is true again, repeat the call with"
                    f' `supersedes: ["{removal.write}"]`.',
                )
        for key in self.gone:
            yield from self._remove(key)

    def completion(self) -> Change | None:
        """For a call that passes: the rest of the change, which earlier calls asked for."""
        if self.after.keys() == self.as_called:
            return None
        return Change(self.change.slot, self.change.shape, self.change.after, list(self.after.values()))

    def repair(self) -> Change | None:
        """For a reversal that is stopped: the corrections that its first half took away, with nothing in return."""
        history, now = self.history, self.memory.now
        lost = [
            removal.fact
            for removal in history.removed.values()
            if removal.is_in_edit(self.agent, now)
            and not self.reversed.keys().isdisjoint(removal.origin.replaces)
            and removal.likeness < REWORDED
        ]
        change = self.change
        if not lost or (change.shape == "value" and change.before) or self.memory.is_frozen(change):
            return None
        if not change.before:  # the whole slot went with it
            last = next(reversed(history.removed.values())).write
            lost = [removal.fact for removal in history.removed.values() if removal.write == last]
        return Change(change.slot, change.shape, change.before, [*change.before, *lost])

    def new_hold(self, key: str, removal: Removal, state: HoldState, at: float) -> Hold:
        standing = [shown(self.before[k]) for k in self._correcting(key)]
        if not standing and (successor := self.history.removed.get(removal.successor or "")):
            standing = [f"{shown(successor.fact)} (deleted by {successor.by})"]
        return Hold(
            secrets.token_hex(4),
            key,
            state,
            shown(self.added[key]),
            excerpt("; ".join(standing), 400),
            removal.by,
            at,
            at + self.memory.settings.write_hold_seconds,
            {self.agent: self.grounds},
        )

    def _join_waiting_delete(self) -> bool:
        """Judge the agent's refused delete and this call as one, if this call writes what is to replace it."""
        assert self.waiting
        keys = self.waiting.keys
        added = {key: fact for key, fact in self.after.items() if key not in self.before}
        if self.waiting.whole and self.change.asked is not None:
            self.after = by_key(self.change.asked)
        elif any(self._replaces(new, fact, old) for new, fact in added.items() for old in keys):
            if self.waiting.whole and self.change.shape == "entity":
                return False  # an addition cannot follow the entity's deletion
            self.after = {key: fact for key, fact in self.after.items() if key not in keys}
        else:
            return False
        said = {name: value for name, value in msgspec.structs.asdict(self.grounds).items() if value}
        self.grounds = msgspec.structs.replace(self.waiting.grounds, **said)
        if self.after.keys() != self.as_called:
            self.notes.append(f"Your earlier delete in {self.name} was applied together with this call.")
        return True

    def _replaces(self, new: str, fact: Any, old: str) -> bool:
        if old not in self.before:
            return False
        if self.change.shape == "value" or new in self.history.standing[old].replaces:
            return True
        is_like = likeness(words_of(fact), words_of(self.before[old])) >= REWORDED
        return is_like and not self._holds_against(old)

    def _holds_against(self, key: str) -> list[Hold]:
        return [hold for hold in self.state.open_holds() if hold.key in self.history.standing[key].replaces]

    def _correcting(self, key: str) -> list[str]:
        return [k for k in self.before if key in self.history.standing[k].replaces]

    def _reverse(self, key: str, removal: Removal) -> Iterable[Stop]:
        memory, correcting = self.memory, self._correcting(key)
        if (hold := self.state.hold_on(key, memory.now)) is None:
            self.state.add_hold(hold := self.new_hold(key, removal, "held", memory.now))
        if self.grounds.evidence or self.agent not in hold.witnesses:
            hold.witnesses[self.agent] = self.grounds
            if len(hold.witnesses) > MOST_WITNESSES:
                del hold.witnesses[list(hold.witnesses)[1]]
        hold.removes = [k for k in correcting if k in self.gone or k in hold.removes]
        if hold.state == "held":
            if any(map(self._is_too_deep, correcting)):
                cause = "It has been corrected too many times in a row for agents to settle it."
            elif (cause_or_none := objection(memory.archive, self.agent, hold.witnesses)) is None:
                hold.release(self.agent, memory.now)
            else:
                cause = (
                    "It is applied if a second agent proposes the same change, where each of you names in"
                    f" `evidence` what it checked, and the two share no source. {cause_or_none}"
                )
        if hold.state == "released":
            self.after = {k: fact for k, fact in self.after.items() if k not in hold.removes}
            self.notes.append(
                f"The held write to {self.name} was released by {hold.released_by}, and is applied."
            )
            return
        minutes = math.ceil((hold.expires_at - memory.now) / 60)
        yield (
            "held",
            f'Held: writing "{hold.proposed}" to {self.name} would undo a correction. {removal.by} replaced it'
            f' {_when(removal.at)}. In its place: "{hold.standing}". Your copy of memory may be stale:'
            f" read it again. {cause} Unless it is released within {count(minutes, 'minute')}, the write is"
            " rejected, the slot is locked and a person is paged.",
        )

    def _remove(self, key: str) -> Iterable[Stop]:
        origin, now = self.history.standing[key], self.memory.now
        if origin.agent == self.agent or not self.reversed.keys().isdisjoint(origin.replaces):
            return  # its own write, or the other half of a reversal
        fact = f'"{shown(self.gone[key])}" in {self.name}'
        holds = self._holds_against(key)
        if self._is_too_deep(key) and not holds:
            self._note_too_deep(key)
            yield (
                "too_deep",
                f"{fact} is the last of {origin.depth} corrections in a row, which is the limit. Ask a person to"
                f" rule on it. Agents can change it again when it has stood for {CHAIN_SECONDS // 60} minutes.",
            )
            return
        overruled = next(self.history.overruled_by(origin, self.agent, self.change.slot), None)
        # While the fact is in dispute, only a plain overwrite is sure to be a new value and no part of that.
        if overruled is None or (self._is_replaced(key) and (not holds or self.change.shape == "value")):
            return
        if not holds and (
            origin.write in self.grounds.supersedes or now - origin.at > FRESH_CORRECTION_SECONDS
        ):
            return
        until = now + max(EDIT_SECONDS, self.memory.settings.write_hold_seconds)
        whole = not self.after or (self.completes and self.change.asked is not None)
        self.state.waiting[self.agent] = WaitingDelete(list(self.gone), whole, self.grounds, until)
        why = (
            f"{fact} is a correction: {origin.agent} wrote it {_when(origin.at)} in place of"
            f' "{shown(overruled.fact)}".'
        )
        for hold in holds:
            if self.agent in hold.witnesses and key not in hold.removes:
                hold.removes.append(key)
        if holds:
            yield (
                "held",
                f"Held: {why} It stays while the write that would undo it waits for a second witness.",
            )
        else:
            yield (
                "unconfirmed",
                f"{why} Your copy of memory may be stale: read it again. If you write a newer version of the"
                " fact, this delete is applied with it. To delete it all the same, repeat the call with"
                f' `supersedes: ["{origin.write}"]`.',
            )

    def _is_replaced(self, key: str) -> bool:
        """The agent writes something in the fact's place with this call, or has just done so."""
        if any(is_type(fact) == is_type(self.gone[key]) for fact in self.added.values()):
            return True
        words, now = words_of(self.gone[key]), self.memory.now
        return any(
            origin.agent == self.agent
            and now - origin.at <= EDIT_SECONDS
            and likeness(words, words_of(fact)) >= REWORDED
            for kept, fact in self.after.items()
            if (origin := self.history.standing.get(kept)) and origin.at >= self.history.standing[key].at
        )

    def _is_too_deep(self, key: str) -> bool:
        depth = self.history.standing[key].depth_at(self.memory.now)
        return depth >= self.memory.settings.max_correction_depth

    def _note_too_deep(self, key: str) -> None:
        origin, now = self.history.standing[key], self.memory.now
        if not any(h.state == "too_deep" and h.key == key and now < h.expires_at for h in self.state.holds):
            proposed = excerpt("; ".join(map(shown, self.added.values()))) or "(a delete)"
            witnesses: dict[str, Grounds] = {self.agent: self.grounds}
            standing, until = shown(self.gone[key]), origin.at + CHAIN_SECONDS
            self.state.add_hold(
                Hold(
                    secrets.token_hex(4),
                    key,
                    "too_deep",
                    proposed,
                    standing,
                    origin.agent,
                    now,
                    until,
                    witnesses,
                )
            )


def _when(at: float) -> str:
    return f"at {to_datetime(at):%Y-%m-%d %H:%M:%S} UTC"
