"""The slots that still hold a withdrawn claim."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Literal, NamedTuple

from spiralwatch.detectors.archive import Archive, Entry
from spiralwatch.detectors.reversals import SLOTS
from spiralwatch.detectors.rules import parts_held, rule_of
from spiralwatch.detectors.slot_rules import RULES
from spiralwatch.events import MemoryWrite, SlotChange
from spiralwatch.suspects.assertion import Assertion
from spiralwatch.suspects.claims import Claim, vocabulary
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Justification, Passage, Said

MOST_SLOTS = 50  # for one claim
READ_VALUE_CHARS = 200_000  # of the values that stand, the latest
READ_REASON_CHARS = 100_000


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

    def holding(self, claims: Sequence[Claim], resting: Sequence[Set[int]]) -> Iterator[list[Holding]]:
        """For each claim. `resting` has the events that are declared to rest on each."""
        standing = sorted((history[-1] for history in self._history.values()), key=lambda write: write.seq)
        justified = [Justification(one) for one in self.writes if getattr(one.event, "justification", None)]
        values = Index(_latest(standing, READ_VALUE_CHARS), vocabulary(claims))
        reasons = Index(_latest(justified, READ_REASON_CHARS), vocabulary(claims))
        for claim, descendants in zip(claims, resting, strict=True):
            found = itertools.chain(
                self._repeating(claim, values), self._resting(claim, reasons, descendants)
            )
            yield self._by_slot(found, claim)

    def _by_slot(self, holdings: Iterator[Holding], claim: Claim) -> list[Holding]:
        found: dict[str, Holding] = {}
        for holding in holdings:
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

    def _resting(self, claim: Claim, reasons: Index, descendants: Set[int]) -> Iterator[Holding]:
        """Rules that need not repeat the claim, since their writer gave it as the reason."""
        declared = (write for write in self.writes if write.seq in descendants) if descendants else ()
        by_slot: dict[str | None, tuple[Passage, Said | None]] = {
            write.slot: (write, None) for write in declared
        }
        for source, assertion in claim.assertions:
            for said in reasons.asserting(assertion):
                assert isinstance(said.passage, Justification)
                by_slot.setdefault(said.passage.slot, (said.passage.write, source))
        for write, repeated in itertools.islice(by_slot.values(), MOST_SLOTS):
            if holding := self._rule_that_stands(write, claim, repeated):
                yield holding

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


def _latest(passages: Sequence[Passage], most_chars: int) -> Sequence[Passage]:
    for place in reversed(range(len(passages))):
        if (most_chars := most_chars - len(passages[place].text)) < 0:
            return passages[place + 1 :]
    return passages
