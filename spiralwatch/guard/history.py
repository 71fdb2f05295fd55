"""Who wrote each fact of a slot, and which fact corrected which.

A correction on a graph server takes two calls, in either order, while other facts of the entity come and go.
So the reversal test is put to single facts, each removed one paired with what its remover wrote in its place.
"""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from spiralwatch.detectors.stages import stages_among
from spiralwatch.detectors.versions import Version, Versions
from spiralwatch.guard.facts import by_key, likeness, takes_turn, words_of
from spiralwatch.guard.protocol import GATE, Change, is_type

EDIT_SECONDS = 10 * 60  # one agent's calls within this time can be halves of one change
_UNLIKE_EDIT_SECONDS = 2 * 60  # the same, where the two facts share no word
CHAIN_SECONDS = 30 * 60  # a chain of corrections ends after this much quiet
_REMOVALS_PER_VERSION = 25  # of a slot with many facts
_MOST_PAIRED = 200
UNSEEN = "(…)"  # of a fact that was removed behind the gate's back, only the key is left
_FOLLOWS = 1e-6  # a fact that is written with or after a removal answers it, even with no word in common


class Origin(msgspec.Struct, omit_defaults=True):
    agent: str
    at: float
    write: str
    argued: bool = False
    depth: int = 0
    replaces: tuple[str, ...] = ()  # the facts that stood in its place before it, oldest first

    def depth_at(self, now: float) -> int:
        return self.depth if now - self.at < CHAIN_SECONDS else 0


class Removal(msgspec.Struct, omit_defaults=True):
    fact: Any
    origin: Origin
    by: str
    at: float
    write: str
    vacated: bool  # nothing but a turn took its place, or stayed in the slot
    successor: str | None = None
    likeness: float = 0

    def is_in_edit(self, agent: str, at: float) -> bool:
        return self.by == agent and at - self.at <= EDIT_SECONDS


class History(msgspec.Struct, omit_defaults=True):
    """Both tables are by a fact's key."""

    standing: dict[str, Origin] = {}
    removed: dict[str, Removal] = {}  # oldest first

    def is_contested(self, key: str, agent: str, slot: str) -> bool:
        """Whether the detector would call it a contested reversal, if that agent wrote a removed fact again."""
        removal = self.removed[key]
        is_turn = takes_turn(removal.fact, agent, slot)
        stood = Version(key, removal.origin.agent, 0, is_turn)
        # Whoever removed it is the one who overruled it, whatever followed.
        since = [Version(later, removal.by, 0, removal.vacated) for later in self._successors(key) or [""]]
        return Versions([stood, *since]).judge(Version(key, agent, 0, is_turn)) == "contested"

    def _successors(self, key: str) -> list[str]:
        """The facts that took this one's place, one after another."""
        line = [key]
        while (step := self.removed.get(line[-1])) and step.successor and step.successor not in line:
            line.append(step.successor)
        return line[1:]

    def _stages(self, *more: str) -> set[str]:
        return stages_among([*self.standing, *self.removed, *more])

    def overruled_by(self, origin: Origin, agent: str, slot: str) -> Iterator[Removal]:
        """The facts that this one corrects, and that the agent may not simply bring back. Latest first."""
        removals = ((key, self.removed.get(key)) for key in reversed(origin.replaces))
        return (r for key, r in removals if r and r.successor and self.is_contested(key, agent, slot))

    def is_turn(self, change: Change, agent: str) -> bool:
        """Whether a change that is yet to be applied only takes or gives up a lock, or changes a workflow's stage."""
        before, after = by_key(change.before), by_key(change.after)
        if (keys := before.keys() ^ after.keys()) and keys <= self._stages(*after):
            return True
        changed = [(fact, agent) for key, fact in after.items() if key not in before]
        changed += [(fact, self.standing[key].agent) for key, fact in before.items() if key not in after]
        turns = [takes_turn(fact, author, change.slot) for fact, author in changed if not is_type(fact)]
        return bool(turns) and all(turns)

    def apply(self, change: Change, author: Origin, versions: int) -> None:
        after = by_key(change.after)
        gone = [key for key in self.standing if key not in after]
        if gone:
            before = by_key(change.before)
            vacated = change.cascade or all(
                is_type(fact) or takes_turn(fact, author.agent, change.slot) for fact in after.values()
            )
            for key in gone:
                fact, origin = before.get(key, UNSEEN), self.standing.pop(key)
                self.removed[key] = Removal(fact, origin, author.agent, author.at, author.write, vacated)
        single = change.shape == "value"
        answered = self._overwritten(gone) if single else self.removed.keys()
        fresh = set()
        for key in [key for key in after if key not in self.standing]:
            removal = self.removed.pop(key, None)
            if removal and (author.agent == GATE or removal.is_in_edit(author.agent, author.at)):
                self.standing[key] = removal.origin  # as when an entity is deleted and created again
            else:
                self.standing[key] = msgspec.structs.replace(author)
                fresh.add(key)
        if not change.cascade:
            for old, new in self._pair(after, author, answered, set(gone), fresh, single):
                self._succeed(old, new, after[new], author, change.slot, versions)
        if single:
            for key in list(self.removed)[: 1 - versions]:
                del self.removed[key]
        else:
            self._forget(versions * _REMOVALS_PER_VERSION)

    def _overwritten(self, gone: list[str]) -> list[str]:
        """What the new value of a key answers: the one before it, and one that was emptied just before that."""
        latest, emptied_to = list(self.removed.items())[-1 - len(gone) :], next(iter(gone), None)
        return [key for key, r in latest if key in gone or (r.vacated and r.successor == emptied_to)]

    def _pair(
        self,
        facts: dict[str, Any],
        author: Origin,
        answered: Collection[str],
        gone: set[str],
        fresh: set[str],
        single: bool,
    ) -> Iterator[tuple[str, str]]:
        """Each fact that the author removed lately, with its likeliest successor, where that has changed."""
        agent, now = author.agent, author.at
        removals = [
            (key, r) for key, r in self.removed.items() if key in answered and r.is_in_edit(agent, now)
        ]
        if not removals:
            return
        own = [key for key, o in self.standing.items() if o.agent == agent and now - o.at <= EDIT_SECONDS]
        words = {key: words_of(facts[key]) for key in own[-_MOST_PAIRED:]}
        for old, removal in removals[-_MOST_PAIRED:]:
            old_words, best = words_of(removal.fact), None
            for new in (key for key in words if old in gone or key in fresh):
                score = likeness(old_words, words[new])
                is_far = abs(self.standing[new].at - removal.at) > _UNLIKE_EDIT_SECONDS
                if not single and (is_type(facts[new]) != is_type(removal.fact) or (is_far and not score)):
                    continue
                score += _FOLLOWS * (new in fresh)
                if single or score > removal.likeness or not removal.likeness:
                    best, removal.likeness = new, score
            if best:
                yield old, best

    def _succeed(self, old: str, new: str, fact: Any, author: Origin, slot: str, versions: int) -> None:
        removal, origin = self.removed[old], self.standing[new]
        if removal.successor and (mistaken := self.standing.get(removal.successor)):
            mistaken.replaces, mistaken.depth = tuple(key for key in mistaken.replaces if key != old), 0
        removal.successor, removal.vacated = new, takes_turn(fact, author.agent, slot)
        line = dict.fromkeys((*origin.replaces, *removal.origin.replaces, old))
        origin.replaces = tuple(key for key in line if key != new)[-versions:]
        if not (removal.vacated or takes_turn(removal.fact, removal.origin.agent, slot)):
            # A counter or a status is updated by turns too, but nobody argues for that.
            corrects = removal.origin.agent != author.agent and (origin.argued or author.argued)
            corrects = corrects and not {old, new} <= self._stages()
            origin.depth = max(origin.depth, removal.origin.depth_at(author.at) + corrects)

    def _forget(self, most: int) -> None:
        """Corrections go last. All that the latest call removed stays, for the call that may put it back."""
        if len(self.removed) > most:
            latest = next(reversed(self.removed.values())).write
            earlier = [(key, r) for key, r in self.removed.items() if r.write != latest]
            earlier.sort(key=lambda item: bool(item[1].successor) and item[1].by != item[1].origin.agent)
            for key, _removal in earlier[:-most]:
                del self.removed[key]
