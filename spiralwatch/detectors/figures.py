"""Small arithmetic that detectors share."""

import heapq
from collections.abc import Mapping
from typing import TypeVar

K = TypeVar("K")


def ratio(part: float, whole: float) -> float | None:
    """A figure that cannot be computed yet is None, never 0."""
    return round(part / whole, 6) if whole else None


def bump(counts: dict[K, int], key: K, change: int = 1) -> None:
    """Keeps no zeros."""
    if total := counts.get(key, 0) + change:
        counts[key] = total
    else:
        counts.pop(key, None)


def largest(counts: Mapping[str, int], most: int) -> dict[str, int]:
    return dict(heapq.nsmallest(most, counts.items(), key=lambda item: (-item[1], item[0])))
