"""Whether two agents that agree are two witnesses."""

from collections.abc import Mapping

from spiralwatch.detectors.archive import Archive
from spiralwatch.detectors.provenance import rests_on_retracted, sources_of
from spiralwatch.events import MemoryWrite
from spiralwatch.guard.protocol import Grounds


def objection(archive: Archive, agent: str, witnesses: Mapping[str, Grounds]) -> str | None:
    """Why this agent and none of the others make two witnesses. None if they do."""
    own = witnesses[agent]
    if not own.evidence:
        return "You gave no `evidence`, so you do not count as a witness yet."
    if rests_on_retracted(archive, own.evidence):
        return "Your evidence goes back to a post that was retracted, so it does not count."
    cause = "You are its only witness so far, and asking again does not count twice."
    sources = _sources(archive, own)
    for name, other in witnesses.items():
        if name == agent:
            continue
        if not other.evidence or rests_on_retracted(archive, other.evidence):
            cause = f"{name} proposed it too, but with no evidence that counts."
        elif own.trace_hash and own.trace_hash == other.trace_hash:
            cause = f"{name} proposed it too, but under the same trace hash as yours."
        elif sources & _sources(archive, other):
            cause = f"{name} proposed it too, but from evidence that shares a source with yours."
        else:
            return None
    return cause


def _sources(archive: Archive, grounds: Grounds) -> set[str]:
    """Evidence is an event's id, which is followed back, or names something else, such as a file."""
    refs = {*grounds.evidence, *sources_of(archive, grounds.evidence)}
    for ref in list(refs):
        if (entry := archive.entry(ref)) and isinstance(entry.event, MemoryWrite):
            refs.update(entry.event.evidence)
    return {" ".join(ref.casefold().split()).removeprefix("./").rstrip("/.") for ref in refs}
