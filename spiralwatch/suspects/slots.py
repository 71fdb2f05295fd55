"""The slots that still hold a withdrawn claim."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Literal, NamedTuple

from spiralwatch.detectors.archive import Archive, Entry
from spiralwatch.detectors.residue import RULES
from spiralwatch.detectors.reversals import SLOTS
from spiralwatch.detectors.rules import parts_held, rule_of
from spiralwatch.events import MemoryWrite, SlotChange
from spiralwatch.suspects.assertion import Assertion
from spiralwatch.suspects.claims import Claim
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage, Said

MOST_SLOTS = 50  # for one claim
READ_VALUE_CHARS = 200_000  # of the values that stand, the latest


class Holding(NamedTuple):
    write: Passage  # the one that put the claim there
    text: str
    source: Said | None  # the claim's sentence that it repeats
    by: Literal["text", "provenance"]
    is_declared: bool = False  # it is residue already, and no suspect
    is_new: bool = False  # the slot is known not to have held the claim before this write


class Memory:
    def __init__(self, entries: Sequence[Entry], archive: Archive) -> None:
        self._archive = archive
        self._accepted: dict[str, int] = {}
        self._history: dict[str, list[Passage]] = defaultdict(list)
        self.writes: list[Passage] = []
        for entry in entries:
            if isinstance(entry.event, MemoryWrite):
                self.writes.append(write := Passage(entry))
                self._history[entry.event.slot].append(write)
            elif isinstance(entry.event, SlotChange) and entry.event.state == "accepted":
                self._accepted[entry.event.slot] = entry.seq

    def standing(self) -> list[Passage]:
        """The last write to each slot, in order."""
        latest = sorted((history[-1] for history in self._history.values()), key=lambda write: -write.seq)
        chars = itertools.accumulate(len(write.text) for write in latest)
        within = itertools.takewhile(lambda total: total <= READ_VALUE_CHARS, chars)
        return [write for write, _ in zip(latest, within, strict=False)][::-1]

    def holding(self, claim: Claim, index: Index, descendants: Set[int]) -> list[Holding]:
        """`index` is of the standing values, and `descendants` are the events declared to rest on the claim."""
        found: dict[str, Holding] = {}
        for holding in itertools.chain(self._repeating(claim, index), self._resting(claim, descendants)):
            if claim.retraction.ref not in holding.write.event.derived_from:
                found.setdefault(holding.write.slot or "", holding)
            if len(found) == MOST_SLOTS:
                break
        self._archive.fetch([(space, slot) for slot in found for space in (SLOTS, RULES)])
        return [
            checked for slot, holding in found.items() if (checked := self._checked(slot, holding, claim))
        ]

    def _repeating(self, claim: Claim, index: Index) -> Iterator[Holding]:
        for source, assertion in claim.assertions:
            for said in index.asserting(assertion):
                first = self._first_holder(said.passage, _asserts(assertion, said.sentence.text))
                if self._accepted.get(first.slot or "", 0) < max(first.seq, claim.retraction.seq):
                    yield Holding(first, said.sentence.text, source, "text")

    def _resting(self, claim: Claim, descendants: Set[int]) -> Iterator[Holding]:
        """Rules that need not repeat the claim, since their writer gave it as the reason."""
        tried: set[str | None] = set()
        for write in reversed(self.writes):
            event = write.event
            assert isinstance(event, MemoryWrite)
            if write.slot in tried or not (event.justification or write.seq in descendants):
                continue
            source = _given_as_reason(claim, write)
            if source or write.seq in descendants:
                tried.add(write.slot)
                if holding := self._rule_that_stands(write, claim, source):
                    yield holding
                if len(tried) == MOST_SLOTS:
                    return

    def _rule_that_stands(self, write: Passage, claim: Claim, source: Said | None) -> Holding | None:
        history = self._history[write.slot or ""]
        first = self._first_holder(write, lambda earlier: earlier.text == write.text)
        before = history[place - 1].text if (place := history.index(first)) else None
        parts, needed = rule_of(write.text, before, source.sentence.text if source else claim.post.text)
        if parts_held(parts, history[-1].text) < needed:
            return None
        first = self._first_holder(history[-1], lambda earlier: parts_held(parts, earlier.text) >= needed)
        if self._accepted.get(write.slot or "", 0) > max(first.seq, claim.retraction.seq):
            return None
        shown = next((one.text for one in write.sentences if parts[0] in one.text.casefold()), write.text)
        return Holding(first, shown, source, "text" if source else "provenance")

    def _first_holder(self, write: Passage, holds: Callable[[Passage], bool]) -> Passage:
        """Whoever adds a line to a file carries the others along, and has not written them."""
        history = self._history[write.slot or ""]
        return [write, *itertools.takewhile(holds, reversed(history[: history.index(write)]))][-1]

    def _checked(self, name: str, holding: Holding, claim: Claim) -> Holding | None:
        slot, history = self._archive.get(SLOTS, name), self._history[name]
        if slot is None or slot.latest[-1].seq > history[-1].seq:
            return None  # replaced by a value that was too large to read
        rules = [rule for rule in self._archive.get(RULES, name) or () if rule.standing]
        seq = holding.write.seq
        return holding._replace(
            is_declared=any(not rule.accepted or rule.post == claim.post.ref for rule in rules),
            is_new=history[0].seq < seq or slot.latest[0].seq == seq,
        )


def _asserts(assertion: Assertion, wording: str) -> Callable[[Passage], bool]:
    def asserts(write: Passage) -> bool:
        return wording in write.text or any(
            assertion.is_asserted(Said(write, place)) for place in range(len(write.sentences))
        )

    return asserts


def _given_as_reason(claim: Claim, write: Passage) -> Said | None:
    for source, assertion in claim.assertions:
        if any(map(assertion.is_repeated, write.reasons)):
            return source
    return None
