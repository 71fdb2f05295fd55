"""Which claim a retraction withdraws."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spiralwatch.detectors import provenance
from spiralwatch.detectors.archive import Archive
from spiralwatch.events import Post
from spiralwatch.suspects import stance
from spiralwatch.suspects.assertion import LEAST_WORDS, Assertion, assertion_of
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage, Said, Sentence, split
from spiralwatch.suspects.words import NOT, is_figure, stems

LOOK_BACK_POSTS = 300
_JUST_SAID_POSTS = 10
_SHORT_POST = 3  # sentences
_SHORT_CHARS = 300
_RARE, _RARE_SHARE = 6, 0.01  # of the sentences, that have a word
_MOST_SENTENCES = 8  # of a post that is withdrawn whole
_MOST_CANDIDATES = 12
_PARTLY = re.compile(
    r"\b(?:part|bit|point|line|sentence) (?:about|on|where)|\bthe rest\b|\bstill (?:stand|hold)", re.I
)
_JUST_SAID = re.compile(
    r"\W*(?:\w+\W+){0,2}(?:(?:scratch|strike|ignore|disregard|forget|retract|withdraw)(?:ing)?"
    r" (?:that(?=\s*[^\w\s]|$)|(?:my|the) (?:last|previous|above))|take that back|that was wrong)",
    re.IGNORECASE,
)
_PLAN = re.compile(r"\b(?:let me|let['’]s|(?:I|we)(?:['’]ll| will| need| want| am going)|please)\b", re.I)
_INSTEAD = re.compile(r"\b(?:was|is|were) (?:wrong|incorrect|false) ?[(:;,—–]+([^();]*)", re.IGNORECASE)
_QUOTED = re.compile(r"[\"“]([^\"“”]{8,200})[\"”]")
_OF_RETRACTING = frozenset(
    stems(
        "retract retraction withdraw withdrawn withdrew wrong incorrect mistake mistaken misread disregard false"
        " scratch ignore forget mind back claim finding report said say earlier previous last post message right"
        " correction diagnosis theory result statement one only own"
    )
) | {NOT}


class Claim(NamedTuple):
    post: Passage
    retraction: Passage
    reason: str
    assertions: list[tuple[Said, Assertion]]  # each with the sentence that it is taken from
    is_whole_post: bool


def vocabulary(claims: Sequence[Claim]) -> frozenset[str]:
    return frozenset().union(*(assertion.words for claim in claims for _, assertion in claim.assertions))


def is_retraction(passage: Passage) -> bool:
    """A person's retraction is no revision, and withdraws a claim all the same."""
    record = passage.record
    return bool(
        record and (record.revision == "retraction" or (record.human and record.kind == "retraction"))
    )


def withdrawn_claims(
    retractions: Sequence[Passage], posts: Sequence[Passage], archive: Archive
) -> list[Claim]:
    """Latest first. A claim that is retracted several times counts from the first."""
    archive.fetch([(provenance.NODES, retraction.ref) for retraction in retractions])
    standing = [_Retraction(one) for one in retractions if not provenance.is_retracted(archive, one.ref)]
    search = _Search([one for one in standing if not one.named], posts)
    claims: dict[tuple[int, int], Claim] = {}
    for retraction in standing:
        if retraction.named:
            entry = archive.entry(retraction.named)
            claim = retraction.withdraws_post(Passage(entry)) if entry and entry.record else None
        else:
            claim = search.claim_of(retraction)
        if claim:
            claims.setdefault(
                (claim.post.seq, claim.assertions[0][0].place if claim.assertions else 0), claim
            )
    return list(reversed(claims.values()))


class _Retraction:
    def __init__(self, passage: Passage) -> None:
        assert passage.record and isinstance(passage.event, Post)
        self.passage, self.record = passage, passage.record
        self.is_declared = passage.event.supersedes is not None
        self.named = passage.event.supersedes or passage.record.revises
        self.is_short = _is_short(passage)
        sentences = passage.sentences if self.is_short else self._withdrawing()
        self.sentences = [
            one for one in sentences if stance.WITHDRAWS.search(one.text) or not _PLAN.search(one.text)
        ]
        self.words = frozenset().union(*(sentence.words for sentence in self.sentences)) - _OF_RETRACTING
        self.reason = " ".join(sentence.text for sentence in self.sentences) or passage.text

    def _withdrawing(self) -> list[Sentence]:
        """A long post does other business too."""
        sentences = self.passage.sentences
        evidence = [" ".join(part.text.split()) for part in split(self.record.evidence or "")]
        shown = [one for one in sentences if any(part in " ".join(one.text.split()) for part in evidence)]
        return shown[:2] or [one for one in sentences if stance.WITHDRAWS.search(one.text)][:2]

    def claim(self, post: Passage, sentences: Sequence[Said], *, whole: bool) -> Claim:
        assertions = []
        for said in sentences:
            assertion = assertion_of(said.sentence.text)
            cause = assertion.cause
            for one in (assertion, cause) if cause and len(cause.words & self.words) > 1 else (assertion,):
                if len(one.words) >= LEAST_WORDS and not self.upholds(one):
                    assertions.append((said, one))
        return Claim(post, self.passage, self.reason, assertions, whole)

    def may_withdraw(self, post: Passage) -> bool:
        """Going by whose claim it revises."""
        is_own = post.event.agent == self.record.agent
        return self.record.target is None or is_own == (self.record.target == "own")

    def upholds(self, assertion: Assertion) -> bool:
        """A retraction also says what is true."""
        for truth in split("\n".join(_INSTEAD.findall(self.reason))):
            if assertion.is_repeated(truth) or any(
                map(assertion_of(truth.text).is_repeated, split(assertion.text))
            ):
                return True
        near = (place for place, one in enumerate(self.passage.sentences) if assertion.is_near(one.words))
        return any(
            assertion.is_asserted(Said(self.passage, place)) for place in itertools.islice(near, _SHORT_POST)
        )

    def withdraws_post(self, post: Passage) -> Claim | None:
        """Of a long post, the sentence that it speaks of, where it speaks of one."""
        if post.seq == self.passage.seq or is_retraction(post):
            return None
        stated = [
            said for place in range(len(post.sentences)) if _states_something(said := Said(post, place))
        ]
        partly = _PARTLY.search(self.passage.text)
        if len(stated) <= 1 or (len(post.sentences) <= _SHORT_POST and not partly):
            return self.claim(post, stated, whole=True)
        best = max(stated, key=lambda said: len(said.sentence.words & self.words))
        if len(best.sentence.words & self.words) >= (1 if partly else 2 if self.is_declared else 3):
            return self.claim(post, [best], whole=False)
        return (
            self.claim(post, stated[:_MOST_SENTENCES], whole=True)
            if self.is_declared and not partly
            else None
        )


def _states_something(said: Said) -> bool:
    text = said.sentence.text
    if len(said.sentence.words) < LEAST_WORDS or text.endswith(("?", ":")) or text[0] in "#|":
        return False
    return not _PLAN.search(assertion_of(text).text)


def _is_short(passage: Passage) -> bool:
    return len(passage.text) <= _SHORT_CHARS


class _Search:
    """For retractions that name no post."""

    def __init__(self, retractions: Sequence[_Retraction], posts: Sequence[Passage]) -> None:
        self._posts, self._seqs = posts, [post.seq for post in posts]
        wanted = {place for one in retractions for place in self._before(one)}
        words = frozenset().union(*(one.words for one in retractions))
        self._index = Index((posts[place] for place in sorted(wanted)), words)
        self._said_seqs = [said.passage.seq for said in self._index.said]

    def _before(self, retraction: _Retraction) -> range:
        end = bisect.bisect_left(self._seqs, retraction.passage.seq)
        return range(max(0, end - LOOK_BACK_POSTS), end)

    def claim_of(self, retraction: _Retraction) -> Claim | None:
        if not (before := self._before(retraction)):
            return None
        bounds = self._seqs[before[0]], retraction.passage.seq
        reach = range(*(bisect.bisect_left(self._said_seqs, seq) for seq in bounds))
        if quoted := self._quoted(retraction, reach):
            return Claim(quoted[0].passage, retraction.passage, retraction.reason, [quoted], False)
        if said := self._spoken_of(retraction, reach):
            claim = retraction.claim(said.passage, [said], whole=len(said.passage.sentences) == 1)
            return claim if claim.assertions else None
        if retraction.is_short and _JUST_SAID.match(retraction.passage.text):
            for place in reversed(before[-_JUST_SAID_POSTS:]):
                post = self._posts[place]
                if post.event.agent == retraction.record.agent and _same_conversation(
                    post, retraction.passage
                ):
                    return retraction.withdraws_post(post) if len(post.sentences) <= _SHORT_POST else None
        return None

    def _having(self, word: str, reach: range) -> list[int]:
        places = self._index.places.get(word, [])
        return places[bisect.bisect_left(places, reach.start) : bisect.bisect_left(places, reach.stop)]

    def _quoted(self, retraction: _Retraction, reach: range) -> tuple[Said, Assertion] | None:
        """Words that it withdraws in quotation marks, where they were first said."""
        withdrawing = (one.text for one in retraction.sentences if stance.WITHDRAWS.search(one.text))
        for quoted in map(assertion_of, _QUOTED.findall("\n".join(withdrawing))[:_SHORT_POST]):
            if len(quoted.words) < LEAST_WORDS or not (words := quoted.words & retraction.words):
                continue
            rarest = min((self._having(word, reach) for word in sorted(words)), key=len)
            having = (
                said for number in rarest if quoted.words <= (said := self._index.said[number]).sentence.words
            )
            for said in itertools.islice(having, _MOST_CANDIDATES):
                if retraction.may_withdraw(said.passage) and quoted.is_asserted(said):
                    return said, quoted
        return None

    def _spoken_of(self, retraction: _Retraction, reach: range) -> Said | None:
        """The earlier sentence that shares most with it, if that is enough and no other claim does as well."""
        shared: Counter[int] = Counter()
        rare: Counter[int] = Counter()
        for word in sorted(retraction.words):
            shared.update(having := self._having(word, reach))
            if len(having) <= max(_RARE, _RARE_SHARE * len(reach)):
                rare.update(having)
        ranked = sorted(
            (
                (score, -number)
                for number, count in shared.most_common(5 * _MOST_CANDIDATES)
                if (score := _score(retraction, self._index.said[number], count, rare[number]))
            ),
            reverse=True,
        )
        best: tuple[float, Said, Assertion] | None = None
        for score, number in ranked[:_MOST_CANDIDATES]:
            if best and score < best[0]:
                break
            said = self._index.said[-number]
            assertion = assertion_of(said.sentence.text)
            if stance.WITHDRAWS.search(said.sentence.text) or retraction.upholds(assertion):
                continue
            if best is None:
                best = score, said, assertion
            elif not best[2].is_repeated(said.sentence):
                return None
        return best[1] if best else None


def _score(retraction: _Retraction, said: Said, shared: int, rare: int) -> float:
    """0 where the sentence cannot be the claim."""
    words, is_own = said.sentence.words, said.passage.event.agent == retraction.record.agent
    expected = retraction.may_withdraw(said.passage)
    if retraction.is_short and rare > 1 and (expected or not is_own):
        least, share = (2 if _is_short(said.passage) else 3, 0.25) if expected else (3, 0.5)
    elif expected:
        least, share = (3 if retraction.is_short else 4), 0.6
    else:
        return 0
    if shared < max(least, share * len(words)) or is_retraction(said.passage) or not _states_something(said):
        return 0
    theirs, ours = ({word for word in some if is_figure(word)} for some in (words, retraction.words))
    return shared + is_own / 2 - bool(theirs and ours and theirs.isdisjoint(ours))


def _same_conversation(a: Passage, b: Passage) -> bool:
    assert a.record and b.record
    return a.record.channel == b.record.channel and b.record.thread in (a.record.thread, a.ref)
