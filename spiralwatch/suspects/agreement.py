"""Agents who agree, and whose declared provenance goes back to one source."""

import contextlib
from collections.abc import Iterator, Sequence

from spiralwatch.detectors import provenance
from spiralwatch.detectors.archive import Archive, Entry
from spiralwatch.events import MemoryWrite, Post
from spiralwatch.suspects import stance
from spiralwatch.suspects.assertion import LEAST_WORDS, assertion_of
from spiralwatch.suspects.index import Index
from spiralwatch.suspects.passages import Passage, Said
from spiralwatch.suspects.results import SharedSource

MOST_EVENTS = 200  # of those that declare provenance, the latest
_MOST_SENTENCES = 400
_MOST_STEPS = 5000
_STEPS_TO_LOAD = 50


class _TooFar(Exception):
    pass


class _Ancestry(Archive):
    """Gives up on long chains, each link of which may be a query."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self._archive, self._steps_left = archive, _MOST_STEPS

    def entry(self, ref: str) -> Entry | None:
        self._steps_left -= 1 if ref in self._archive.entries else _STEPS_TO_LOAD
        if self._steps_left < 0:
            raise _TooFar
        return self._archive.entry(ref)


def shared_sources(derived: Sequence[Passage], archive: Archive) -> Iterator[SharedSource]:
    """Latest first."""
    ancestry = _Ancestry(archive)
    seen: set[tuple[str, ...]] = set()
    with contextlib.suppress(_TooFar):
        for agreeing in _agreements(derived[-MOST_EVENTS:]):
            cited = dict.fromkeys(ref for said in agreeing for ref in said.passage.event.derived_from)
            source, *others = provenance.sources_of(ancestry, cited)
            by_agent = {said.passage.event.agent: said for said in agreeing}
            agents = sorted(by_agent)
            if not others and (source, *agents) not in seen:
                seen.add((source, *agents))
                entry = archive.entry(source)
                origin = (
                    Passage(entry).quote() if entry and isinstance(entry.event, Post | MemoryWrite) else None
                )
                statements = [by_agent[agent].quote() for agent in agents]
                yield SharedSource(
                    source, origin, provenance.is_retracted(archive, source), agents, statements
                )


def _agreements(passages: Sequence[Passage]) -> Iterator[list[Said]]:
    if len({passage.event.agent for passage in passages}) < 2:
        return
    index = Index(passages)
    grouped: set[Said] = set()
    for said in reversed(index.said[-_MOST_SENTENCES:]):
        if said in grouped or len(said.sentence.words) < LEAST_WORDS:
            continue
        assertion = assertion_of(said.sentence.text)
        agreeing = list(index.asserting(assertion, but=said))
        if not agreeing or stance.cues(said.sentence.text) or not assertion.is_asserted(said):
            continue
        grouped.update(agreeing)
        group = _authors([said, *agreeing])
        if len({one.passage.event.agent for one in group}) > 1:
            yield group


def _authors(group: list[Said]) -> list[Said]:
    """Of those who wrote it to one slot, all but the first only carried it along."""
    ordered = sorted(group, key=lambda said: -said.passage.seq)
    first = {said.passage.slot or said.passage.seq: said for said in ordered}
    return list(first.values())
