"""Workflow stages. A status that goes round them in order overrules nobody."""

import functools
from collections.abc import Iterable, Sequence
from itertools import pairwise

from spiralwatch.detectors.values import fingerprint

_STAGES = (
    "backlog, new, triage",
    "todo, to do, open, pending, queued, waiting, planned, not started, draft, ready",
    "assigned, claimed",
    "doing, in progress, wip, started, running, working, active, building, processing",
    "review, in review, needs review, ready for review, reviewing, testing, qa",
    "approved, reviewed, verified",
    "done, complete, completed, finished, merged, resolved, passed, succeeded",
    "closed, shipped, deployed, published, archived",
)
_FIELDS = ("status", "state", "stage", "phase")
_FEWEST_STAGES = 3  # between two, going round and flipping back and forth are the same


def is_workflow(fingerprints: Sequence[str]) -> bool:
    """Whether values that follow each other in a cycle are stages that start over only once."""
    ranks = [_ranks().get(value, -1) for value in fingerprints]
    if -1 in ranks or len(set(ranks)) < _FEWEST_STAGES:
        return False
    return sum(later < earlier for earlier, later in pairwise([*ranks, ranks[0]])) == 1


def stages_among(fingerprints: Iterable[str]) -> set[str]:
    """The values that are stages, if there are enough of them to make a workflow."""
    stages = _ranks().keys() & fingerprints
    return stages if len({_ranks()[value] for value in stages}) >= _FEWEST_STAGES else set()


@functools.cache
def _ranks() -> dict[str, int]:
    spellings = {
        case(name).replace(" ", joint): rank
        for rank, names in enumerate(_STAGES)
        for name in names.split(", ")
        for joint in " _-"
        for case in (str.lower, str.upper)
    }
    return {
        fingerprint(value): rank
        for name, rank in spellings.items()
        for value in (name, *({field: name} for field in _FIELDS), *(f"{field}: {name}" for field in _FIELDS))
    }
