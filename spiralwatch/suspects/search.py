"""The search for all three kinds of suspect, over a bounded stretch of a mission's log."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from sqlalchemy import Connection

from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.notice import draft_suspected_notice
from spiralwatch.store import stretch
from spiralwatch.store.archive import SqlArchive
from spiralwatch.store.reads import Stored
from spiralwatch.suspects.agreement import shared_sources
from spiralwatch.suspects.claims import Claim, is_retraction, vocabulary, withdrawn_claims
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage
from spiralwatch.suspects.results import Resurfaced, SuspectedResidue, Suspects
from spiralwatch.suspects.resurfacing import claim_quote, descendants, posted_again, written_again
from spiralwatch.suspects.slots import Holding, Memory

# How much is read of each kind of event: a number of them, and their bytes.
POSTS = 1500, 400_000
MARKED_POSTS = 300, 400_000  # revisions reach further back, since what they leave in memory stays
OTHERS = 1000, 1_000_000
RETRACTIONS = 40
LISTED = 20
# A mission up to this size is searched for its health summary, which has a few milliseconds for it.
SMALL_EVENTS, SMALL_BYTES = 100, 25_000
_CACHED_ANSWERS = 256

T = TypeVar("T")


class Searcher:
    """Remembers the answers that were last asked for. Thread-safe."""

    def __init__(self) -> None:
        self._cache: OrderedDict[object, tuple[object, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def suspects(self, connection: Connection, stored: Stored) -> Suspects:
        return self._answer(_Search.everything, connection, stored)

    def slots_if_quick(self, connection: Connection, stored: Stored) -> list[str] | None:
        if stored.mission.events > SMALL_EVENTS or stretch.log_bytes(connection, stored.id) > SMALL_BYTES:
            return None
        return self._answer(_Search.slots, connection, stored)

    def _answer(self, question: Callable[["_Search"], T], connection: Connection, stored: Stored) -> T:
        mission, tally, key = stored.mission, stored.mission.tally, (question, stored.id)
        # A deleted mission's id can be used again, and recomputing changes verdicts with no new event.
        version = (
            *(mission.name, mission.events, mission.latest_at, stretch.arrived_at(connection, stored.id)),
            *(tally.retractions, tally.corrections),
        )
        with self._lock:
            cached = self._cache.get(key)
        found: T = cached[1] if cached and cached[0] == version else question(_Search(connection, stored))
        with self._lock:
            self._cache[key] = version, found
            self._cache.move_to_end(key)
            if len(self._cache) > _CACHED_ANSWERS:
                self._cache.popitem(last=False)
        return found


class _Search:
    def __init__(self, connection: Connection, stored: Stored) -> None:
        posts, self._first = stretch.latest(connection, stored.id, stored.mission.events, "posts", *POSTS)
        others: list[Entry] = []
        older: list[Entry] = []
        if stored.mission.detectors.reversals.writes:
            if self._first > 1:
                older, _ = stretch.latest(
                    connection, stored.id, self._first - 1, "marked posts", *MARKED_POSTS
                )
            others, first = stretch.latest(connection, stored.id, stored.mission.events, "others", *OTHERS)
            self._first = max(self._first, first)
        self._archive = SqlArchive(connection, stored.id)
        self._archive.entries.update({entry.event.id: entry for entry in (*posts, *others) if entry.event.id})
        self._posts, self._memory = [Passage(entry) for entry in posts], Memory(others, self._archive)
        derived = (one for one in (*self._posts, *self._memory.writes) if one.event.derived_from)
        self._derived = sorted(derived, key=lambda one: one.seq)

        naming = [Passage(entry) for entry in older if entry.record and entry.record.revises]
        retractions = list(filter(is_retraction, (*naming, *self._posts)))
        if len(retractions) > RETRACTIONS:
            self._first = max(self._first, retractions[-RETRACTIONS - 1].seq + 1)
        self._claims = withdrawn_claims(retractions[-RETRACTIONS:], self._posts, self._archive)
        self._resting = [descendants(claim, self._derived) for claim in self._claims]
        self._holdings = list(self._memory.holding(self._claims, self._resting)) if self._claims else []

    def slots(self) -> list[str]:
        holdings = itertools.chain.from_iterable(self._holdings)
        return sorted({one.write.slot for one in holdings if one.write.slot and not one.is_declared})

    def everything(self) -> Suspects:
        residue = [
            _residue(claim, suspected)
            for claim, holdings in zip(self._claims, self._holdings, strict=True)
            if (suspected := [holding for holding in holdings if not holding.is_declared])
        ]
        back = {one.again.seq: one for one in self._resurfaced()}
        return Suspects(
            residue[:LISTED],
            [back[seq] for seq in sorted(back, reverse=True)[:LISTED]],
            list(itertools.islice(shared_sources(self._derived, self._archive), LISTED)),
            self._first,
        )

    def _resurfaced(self) -> Iterator[Resurfaced]:
        if not self._claims:
            return
        since = min(claim.retraction.seq for claim in self._claims)
        later_posts = Index((post for post in self._posts if post.seq > since), vocabulary(self._claims))
        for claim, resting, holdings in zip(self._claims, self._resting, self._holdings, strict=True):
            yield from itertools.islice(posted_again(claim, later_posts, self._posts, resting), LISTED)
            yield from written_again(claim, holdings)


def _residue(claim: Claim, holdings: list[Holding]) -> SuspectedResidue:
    quoted, retraction = claim_quote(claim, holdings[0].source), claim.retraction.quote(claim.reason)
    writes = sorted((one.write.quote(one.text) for one in holdings), key=lambda write: write.slot or "")
    writers = {write.slot or "": write.agent for write in writes}
    notice = draft_suspected_notice(
        quoted.id, quoted.text, retraction.text, dict.fromkeys(writers.values()), writers
    )
    return SuspectedResidue(quoted, retraction, writes, notice)
