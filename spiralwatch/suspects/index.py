"""Finds the sentences that have given words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from spiralwatch.suspects.assertion import Assertion
from spiralwatch.suspects.passages import Passage, Said

# Text made from a template is all alike, and must not make the search long.
_MOST_CANDIDATES = 2000  # for one assertion
_MOST_COMPARISONS = 600  # in all


class Index:
    def __init__(self, passages: Iterable[Passage], vocabulary: frozenset[str] | None = None) -> None:
        """The passages are in order. With a vocabulary, only those words can be looked for."""
        self.said: list[Said] = []
        self.places: dict[str, list[int]] = defaultdict(list)  # in `said`, by word
        self._words: list[frozenset[str]] = []
        self._comparisons_left = _MOST_COMPARISONS
        for passage in passages:
            for place, sentence in enumerate(passage.sentences):
                words = sentence.words | passage.context if passage.slot else sentence.words
                if wanted := words if vocabulary is None else words & vocabulary:
                    number = len(self.said)
                    for word in wanted:
                        self.places[word].append(number)
                    self.said.append(Said(passage, place))
                    self._words.append(words)

    def asserting(self, assertion: Assertion, after: int = 0, but: Said | None = None) -> Iterator[Said]:
        """Latest first, and one for each event: those after a given one, and other than that of `but`."""
        found = {but.passage.seq} if but else set()
        for number in self._candidates(assertion):
            said = self.said[number]
            if said.passage.seq <= after or not self._comparisons_left:
                return
            if said.passage.seq not in found and assertion.is_near(self._words[number]):
                self._comparisons_left -= 1
                if assertion.is_asserted(said):
                    found.add(said.passage.seq)
                    yield said

    def _candidates(self, assertion: Assertion) -> list[int]:
        """A repetition has every figure, and at least one of the few rarest words."""
        lists = sorted((self.places.get(word, []) for word in assertion.figures or assertion.words), key=len)
        rarest = lists[: 1 if assertion.figures else assertion.may_lack + 1]
        return sorted(set().union(*rarest), reverse=True)[:_MOST_CANDIDATES]
