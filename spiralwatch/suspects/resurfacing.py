"""Posts and writes that bring a withdrawn claim back."""

from collections.abc import Iterator, Sequence, Set

from spiralwatch.suspects import stance
from spiralwatch.suspects.claims import Claim, is_retraction
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage, Said
from spiralwatch.suspects.results import Quote, Resurfaced
from spiralwatch.suspects.slots import Holding
from spiralwatch.suspects.words import stems

_NEARBY = 2  # sentences
_OPENING_CHARS = 1000


def descendants(claim: Claim, derived: Sequence[Passage]) -> set[int]:
    """The events that are declared to rest on the claim, and not by way of its retraction."""
    refs, seqs = {claim.post.ref}, set()
    for passage in derived if claim.is_whole_post else ():
        parents = passage.event.derived_from
        if not refs.isdisjoint(parents) and claim.retraction.ref not in parents and not _revises(passage):
            refs.add(passage.ref)
            seqs.add(passage.seq)
    return seqs


def claim_quote(claim: Claim, source: Said | None = None) -> Quote:
    source = source or (None if claim.is_whole_post else claim.assertions[0][0])
    return source.quote() if source else claim.post.quote()


def posted_again(
    claim: Claim, index: Index, posts: Sequence[Passage], resting: Set[int]
) -> Iterator[Resurfaced]:
    retraction, found = claim.retraction.quote(claim.reason), set()
    for source, assertion in claim.assertions:
        for said in index.asserting(assertion, after=max(claim.retraction.seq, claim.post.seq)):
            nearby = said.passage.sentences[max(0, said.place - _NEARBY) : said.place + _NEARBY + 1]
            looks_back = any(stance.WITHDRAWS.search(one.text) for one in nearby if one is not said.sentence)
            if said.passage.seq not in found and not looks_back and _may_revive(said.passage, claim):
                found.add(said.passage.seq)
                yield Resurfaced(source.quote(), retraction, said.quote(), "text")
    for post in reversed(posts) if resting else ():
        if post.seq <= claim.retraction.seq:
            return
        if post.seq in resting and post.seq not in found and _builds_on(post, claim):
            yield Resurfaced(claim_quote(claim), retraction, post.quote(), "provenance")


def written_again(claim: Claim, holdings: Sequence[Holding]) -> Iterator[Resurfaced]:
    for one in holdings:
        if one.is_new and one.write.seq > max(claim.retraction.seq, claim.post.seq):
            retraction = claim.retraction.quote(claim.reason)
            yield Resurfaced(claim_quote(claim, one.source), retraction, one.write.quote(one.text), one.by)


def _revises(passage: Passage) -> bool:
    return bool(passage.record and (passage.record.is_revision or is_retraction(passage)))


def _may_revive(post: Passage, claim: Claim) -> bool:
    return not _revises(post) and claim.retraction.ref not in post.event.derived_from


def _builds_on(post: Passage, claim: Claim) -> bool:
    """A post may cite the claim in order to question it, or to put it right."""
    opening = post.text[:_OPENING_CHARS]
    if stance.cues(opening):
        return False
    words = set(stems(opening))
    closest = max((len(one.words & words) / len(one.words) for _, one in claim.assertions), default=0)
    # One that has most of the claim's words, and does not repeat it, quotes or contradicts it.
    return closest < 0.7 and (closest > 0 or claim.post.ref in post.event.derived_from)
