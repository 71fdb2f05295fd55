"""What one sentence asserts, and whether another says the same."""

import functools
import re
from functools import cached_property

from spiralwatch.suspects import stance
from spiralwatch.suspects.passages import Said, Sentence
from spiralwatch.suspects.words import NOT, is_figure, stems

LEAST_WORDS = 3
_MAY_LACK = 0.3  # of its words
_LEAD_IN = re.compile(r"^\W*(?:\w[\w'’-]*[ ,]+){0,3}\w[\w'’-]*[*]*(?::| [—–-]) +")
_LEAD_IN_WORDS = frozenset(
    stems(
        "finding update result status root heads up warning important alert reminder news conclusion summary"
        " diagnosis observation key new quick caution fact verified known issue problem bug team everyone"
    )
)
_CONSEQUENCE = re.compile(r"[,;] (?:so|therefore|hence|which means)\b.*| [—–] .*|;.*", re.IGNORECASE)
_OPINION = re.compile(
    r"^\W*(?:I|we)(?:'ve| have)? (?:think|see|saw|noticed|found|confirmed|verified|measured)\b", re.I
)
_CAUSE = re.compile(r"\b(?:because|due to|caused by)\b", re.IGNORECASE)
_CLAUSES = re.compile(r"[:;,] |[()—–]| - |\b(?:because|since|so|but)\b", re.IGNORECASE)
_QUOTATION = re.compile(r"[\"“][^\"“”]*[\"”]?|(?<!\w)['‘].*['’](?!\w)")
_DECISIVE = frozenset(stems("only out off above below except rarely seldom"))
_PASSIVE = re.compile(r"\bby\b", re.IGNORECASE)
_PIVOT = re.compile(r"\b(than|before|after)\b(?=(.*))", re.IGNORECASE)


class Assertion:
    def __init__(self, text: str) -> None:
        self.text = _core(text)
        self._stems = stems(self.text)
        self.order = [stem for stem in dict.fromkeys(self._stems) if stem != NOT]
        self.words = frozenset(self.order)
        self.figures = frozenset(filter(is_figure, self.words))
        self.may_lack = min(int(_MAY_LACK * len(self.words)), len(self.words) - LEAST_WORDS)

    @cached_property
    def cause(self) -> "Assertion | None":
        parts = _CAUSE.split(self.text, maxsplit=1)
        return Assertion(parts[1]) if len(parts) > 1 else None

    def is_near(self, words: frozenset[str]) -> bool:
        """A quick test, which every repetition passes."""
        return self.figures <= words and len(self.words - words) <= self.may_lack

    def is_asserted(self, said: Said) -> bool:
        passage = said.passage
        return (
            self.is_repeated(said.sentence, passage.context)
            and not stance.is_disowned(passage.sentences, said.place)
            and not stance.WITHDRAWS.search((passage.slot or "").replace("_", " "))
        )

    def is_repeated(self, sentence: Sentence, context: frozenset[str] = frozenset()) -> bool:
        """In nearly its words, with its figures and its "not", and with nothing else put in a word's place."""
        if not self.is_near(sentence.words | context):
            return False
        lacking = self.words - sentence.words - context
        if self.cause and 2 * len(self.cause.words & lacking) >= max(1, len(self.cause.words)):
            return False  # the effect may be real
        clauses = self._clauses_in(sentence.text)
        said = [stem for clause in clauses for stem in clause]
        return (
            not self.words.isdisjoint(said)
            and said.count(NOT) == self._stems.count(NOT)
            and _DECISIVE.intersection(said) == _DECISIVE & self.words
            and not self._is_altered(said, self.words - sentence.words)
            and not self._is_turned_round(sentence.text, said)
            and stance.cues(sentence.text) <= stance.cues(self.text)
            and not self._is_quoted(sentence.text)
        )

    def _clauses_in(self, text: str) -> list[list[str]]:
        """The shortest run of clauses that has all the shared words."""
        clauses = [stems(clause) for clause in _CLAUSES.split(text)]
        shared = self.words.intersection(stem for clause in clauses for stem in clause)
        for end in (-1, 0):
            while len(clauses) > 1:
                rest = clauses[1:] if end == 0 else clauses[:-1]
                if not shared.issubset(stem for clause in rest for stem in clause):
                    break
                clauses = rest
        return clauses

    def _is_altered(self, said: list[str], absent: frozenset[str]) -> bool:
        """Another word stands where one of its own did, or a figure is new: that is another claim, or a correction."""
        said = [stem for stem in said if stem != NOT]
        foreign = [place for place, stem in enumerate(said) if stem not in self.words]
        if self.figures and any(said[place][0].isdigit() and said[place + 1 :] for place in foreign):
            return True
        after = {said[place - 1] for place in foreign if place}
        before = {said[place + 1] for place in foreign if place + 1 < len(said)}
        return any(
            (place and self.order[place - 1] in after)
            or not before.isdisjoint(self.order[place + 1 : place + 2])
            for place, stem in enumerate(self.order)
            if stem in absent
        )

    def _is_turned_round(self, text: str, said: list[str]) -> bool:
        """The same words with their roles exchanged, as in "A is faster than B" and "B is faster than A"."""
        own, other = _pivots(self.text), _pivots(text)
        if own and other and own.isdisjoint(other):
            return True
        if bool(_PASSIVE.search(text)) != bool(_PASSIVE.search(self.text)):
            return False
        theirs = [stem for stem in dict.fromkeys(said) if stem in self.words]
        ours = [stem for stem in self.order if stem in theirs]
        moved = [place for place, stem in enumerate(ours) if stem != theirs[place]]
        return len(moved) == 2 and moved[1] - moved[0] > 1

    def _is_quoted(self, text: str) -> bool:
        def mostly_quoted(sentence: str) -> bool:
            return 2 * len(self.words.intersection(stems(_QUOTATION.sub(" ", sentence)))) < len(self.words)

        return bool(_QUOTATION.search(text)) and mostly_quoted(text) and not mostly_quoted(self.text)


@functools.lru_cache(4096)
def assertion_of(text: str) -> Assertion:
    return Assertion(text)


def _core(text: str) -> str:
    """Without the words that announce it, and without what its author goes on to conclude."""
    if (lead_in := _LEAD_IN.match(text)) and _LEAD_IN_WORDS.issuperset(stems(lead_in[0])):
        text = text[lead_in.end() :]
    text = _OPINION.sub("", text)
    shorter = _CONSEQUENCE.sub("", text)
    return shorter if len(set(stems(shorter))) > LEAST_WORDS else text


def _pivots(text: str) -> set[tuple[str, ...]]:
    return {(pivot.lower(), *stems(rest)[:1]) for pivot, rest in _PIVOT.findall(text)}
