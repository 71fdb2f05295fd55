"""What rests on what, as declared by `derived_from`. The graph may have cycles, and name events yet to come."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator

import msgspec

from spiralwatch.detectors.archive import Archive, Space

_PAGE = 200  # dependants in a row
_MOST_TAINTS = 16
_MOST_ANCESTORS = 1000


class Dependant(msgspec.Struct, array_like=True, gc=False):
    seq: int
    agent: str
    ref: str | None
    slot: str | None = None  # of a write
    previous_seq: int | None = None  # of the write whose value it changed
    spared: tuple[str, ...] = ()  # posts that it does not rest on, since it cites or makes their retraction


class Node(msgspec.Struct, omit_defaults=True):
    latest: list[Dependant] = []  # those not yet moved to a full page
    pages: int = 0
    tainted_by: list[str] = []  # posts that it rests on, and that were retracted at some time
    retracted_by: list[str] = []
    retracts: str | None = None


NODES = Space("node", Node)
PAGES = Space("dependants", list[Dependant])


def node_of(archive: Archive, ref: str) -> Node:
    return archive.get(NODES, ref) or Node()


def is_retracted(archive: Archive, ref: str) -> bool:
    return bool(node_of(archive, ref).retracted_by)


def retracted_under(archive: Archive, refs: Iterable[str]) -> list[str]:
    """The retracted posts that these are, or rest on."""
    candidates = dict.fromkeys(name for ref in refs for name in (ref, *node_of(archive, ref).tainted_by))
    return [ref for ref in candidates if is_retracted(archive, ref)]


def rests_on_retracted(archive: Archive, refs: Iterable[str]) -> bool:
    return bool(retracted_under(archive, refs))


def sources_of(archive: Archive, refs: Iterable[str]) -> set[str]:
    """What these go back to: events that rest on nothing, names that are no event's, and cycles."""
    parents: dict[str, tuple[str, ...]] = {}
    waiting = deque(refs)
    while waiting:
        if (ref := waiting.popleft()) not in parents:
            entry = archive.entry(ref) if ref and len(parents) < _MOST_ANCESTORS else None
            parents[ref] = getattr(entry.event, "derived_from", ()) if entry else ()
            waiting.extend(parents[ref])
    cited = Counter(parent for of_one in parents.values() for parent in of_one)
    uncited = [ref for ref in parents if not cited[ref]]
    while uncited:  # peel off whatever merely passes something on
        if parents[ref := uncited.pop()]:
            for parent in parents.pop(ref):
                cited[parent] -= 1
                if not cited[parent]:
                    uncited.append(parent)
    return set(parents)


def add_dependant(archive: Archive, parents: Iterable[str], dependant: Dependant) -> None:
    for ref in dict.fromkeys(parents):
        node = node_of(archive, ref)
        node.latest.append(dependant)
        if len(node.latest) == _PAGE:
            archive.put(PAGES, f"{node.pages} {ref}", node.latest)
            node.pages, node.latest = node.pages + 1, []
        archive.put(NODES, ref, node)


def spread(
    archive: Archive, retracted: str, first: list[Dependant] | None = None
) -> Iterator[list[Dependant]]:
    """Mark all that rests on a retracted post, from the post itself or from `first`, and give it in groups."""
    seen: set[int] = set()
    waiting = deque([first] if first else _dependants(archive, retracted))
    while waiting:
        group = [d for d in waiting.popleft() if d.seq not in seen and retracted not in (d.ref, *d.spared)]
        seen.update(dependant.seq for dependant in group)
        refs = [dependant.ref for dependant in group if dependant.ref]
        archive.fetch([(NODES, ref) for ref in refs])
        for ref in refs:
            node = node_of(archive, ref)
            if node.retracts == retracted:
                continue
            if retracted not in node.tainted_by:
                node.tainted_by = [*node.tainted_by[1 - _MOST_TAINTS :], retracted]
                archive.put(NODES, ref, node)
            waiting.extend(_dependants(archive, ref))
        yield group


def _dependants(archive: Archive, ref: str) -> Iterator[list[Dependant]]:
    node = node_of(archive, ref)
    for page in range(node.pages):
        yield archive.get(PAGES, f"{page} {ref}") or []
    if node.latest:
        yield node.latest
