"""The search for all three kinds of suspect, over a bounded stretch of a mission's log."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Sequence

from sqlalchemy import Connection

from spiralwatch.detectors.archive import Archive, Entry
from spiralwatch.detectors.notice import draft_suspected_notice
from spiralwatch.store import stretch
from spiralwatch.store.archive import SqlArchive
from spiralwatch.store.reads import Stored
from spiralwatch.suspects.agreement import shared_sources
from spiralwatch.suspects.claims import Claim, is_retraction, withdrawn_claims
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage
from spiralwatch.suspects.results import Resurfaced, SuspectedResidue, Suspects
from spiralwatch.suspects.resurfacing import claim_quote, descendants, posted_again
from spiralwatch.suspects.slots import Holding, Memory

# How much is read of each kind of event: a number of them, and their bytes.
POSTS = 1500, 400_000
MARKED_POSTS = 300, 400_000  # revisions reach further back, since what they leave in memory stays
OTHERS = 1000, 1_000_000
RETRACTIONS = 40
LISTED = 20
# A mission up to this size is searched for its health summary, which has a few milliseconds for it.
SMALL_EVENTS, SMALL_BYTES = 100, 25_000
_CACHED_MISSIONS = 128


class Searcher:
    """Remembers the answer for each of the missions that were last asked about. Thread-safe."""

    def __init__(self) -> None:
        self._cache: OrderedDict[int, tuple[object, Suspects]] = OrderedDict()
        self._lock = threading.Lock()

    def suspects(self, connection: Connection, stored: Stored) -> Suspects:
        mission, tally = stored.mission, stored.mission.tally
        # A deleted mission's id can be used again, and recomputing changes verdicts with no new event.
        version = (
            *(mission.name, mission.events, mission.latest_at, stretch.arrived_at(connection, stored.id)),
            *(tally.retractions, tally.corrections),
        )
        with self._lock:
            cached = self._cache.get(stored.id)
        found = cached[1] if cached and cached[0] == version else _search_log(connection, stored)
        with self._lock:
            self._cache[stored.id] = version, found
            self._cache.move_to_end(stored.id)
            if len(self._cache) > _CACHED_MISSIONS:
                self._cache.popitem(last=False)
        return found

    def slots_if_quick(self, connection: Connection, stored: Stored) -> list[str] | None:
        if stored.mission.events > SMALL_EVENTS or stretch.log_bytes(connection, stored.id) > SMALL_BYTES:
            return None
        residue = self.suspects(connection, stored).residue
        return sorted({write.slot for one in residue for write in one.writes if write.slot})


def _search_log(connection: Connection, stored: Stored) -> Suspects:
    def latest(kind: stretch.Kind, limits: tuple[int, int]) -> stretch.Stretch:
        return stretch.latest(connection, stored.id, stored.mission.events, kind, *limits)

    posts, first = latest("posts", POSTS)
    others: list[Entry] = []
    older: list[Entry] = []
    if stored.mission.detectors.reversals.writes:
        if first > 1:
            older = stretch.latest(connection, stored.id, first - 1, "marked posts", *MARKED_POSTS).entries
        others, first_other = latest("others", OTHERS)
        first = max(first, first_other)
    archive = SqlArchive(connection, stored.id)
    archive.entries.update({entry.event.id: entry for entry in (*posts, *others) if entry.event.id})
    found = _search(posts, older, others, archive)
    found.from_event = max(found.from_event, first)
    return found


def _search(
    post_entries: Sequence[Entry], older: Sequence[Entry], others: Sequence[Entry], archive: Archive
) -> Suspects:
    """`older` has revisions from before the posts, and `others` the events that are no posts."""
    posts, memory = [Passage(entry) for entry in post_entries], Memory(others, archive)
    naming = [Passage(entry) for entry in older if entry.record and entry.record.revises]
    retractions = list(filter(is_retraction, (*naming, *posts)))
    derived = sorted(
        (one for one in (*posts, *memory.writes) if one.event.derived_from), key=lambda one: one.seq
    )
    found = Suspects(shared_sources=list(itertools.islice(shared_sources(derived, archive), LISTED)))
    if len(retractions) > RETRACTIONS:
        found.from_event = retractions[-RETRACTIONS - 1].seq + 1
    if not (claims := withdrawn_claims(retractions[-RETRACTIONS:], posts, archive)):
        return found
    vocabulary = frozenset().union(
        *(assertion.words for claim in claims for _, assertion in claim.assertions)
    )
    since = min(claim.retraction.seq for claim in claims)
    later_posts = Index((post for post in posts if post.seq > since), vocabulary)
    values = Index(memory.standing(), vocabulary)
    for claim in claims:
        resting = descendants(claim, derived)
        found.resurfaced += itertools.islice(posted_again(claim, later_posts, posts, resting), LISTED)
        holdings = memory.holding(claim, values, resting)
        found.resurfaced += [
            Resurfaced(
                claim_quote(claim, one.source),
                claim.retraction.quote(claim.reason),
                one.write.quote(one.text),
                one.by,
            )
            for one in holdings
            if one.is_new and one.write.seq > max(claim.retraction.seq, claim.post.seq)
        ]
        if suspected := [holding for holding in holdings if not holding.is_declared]:
            found.residue.append(_residue(claim, suspected))
    once = {one.again.seq: one for one in found.resurfaced}
    found.resurfaced = [once[seq] for seq in sorted(once, reverse=True)[:LISTED]]
    del found.residue[LISTED:]
    return found


def _residue(claim: Claim, holdings: list[Holding]) -> SuspectedResidue:
    quoted, retraction = claim_quote(claim, holdings[0].source), claim.retraction.quote(claim.reason)
    writes = sorted((one.write.quote(one.text) for one in holdings), key=lambda write: write.slot or "")
    writers = {write.slot or "": write.agent for write in writes}
    notice = draft_suspected_notice(
        quoted.id, quoted.text, retraction.text, dict.fromkeys(writers.values()), writers
    )
    return SuspectedResidue(quoted, retraction, writes, notice)
