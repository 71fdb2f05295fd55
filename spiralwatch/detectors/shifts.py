"""The share before and after a point, with intervals that allow for bursts."""

import itertools
import math
from dataclasses import dataclass
from typing import Literal

from spiralwatch.detectors.figures import ratio
from spiralwatch.detectors.tally import Split, Tally

_Z = 1.96
_LEAST_BURSTINESS, _MOST_BURSTINESS = 0.2, 0.6
_LEAST_POSTS = 20  # on each side; with fewer, one burst is the whole sample


@dataclass(slots=True)
class Side:
    posts: int
    share: float | None
    low: float | None  # the 95% interval
    high: float | None


@dataclass(slots=True)
class Shift:
    before: Side
    after: Side
    change: Literal["rose", "fell", "unclear"]


def shift_at(split: Split, tally: Tally, burstiness: float) -> Shift:
    before = side_of(split.revisions, split.read, burstiness)
    after = side_of(tally.revisions - split.revisions, tally.read - split.read, burstiness)
    if _exceeds(after, before):
        return Shift(before, after, "rose")
    return Shift(before, after, "fell" if _exceeds(before, after) else "unclear")


def burstiness_of(history: bytearray) -> float:
    """The lag-1 correlation of revisions. A small sample hides bursts, so some are always assumed."""
    revisions, pairs = sum(history), sum(a & b for a, b in itertools.pairwise(history))
    if not 0 < revisions < len(history):
        return _LEAST_BURSTINESS
    share = revisions / len(history)
    return min(max((pairs / revisions - share) / (1 - share), _LEAST_BURSTINESS), _MOST_BURSTINESS)


def side_of(revisions: int, posts: int, burstiness: float) -> Side:
    """Wilson's interval, for the number of independent posts that these are worth."""
    if not posts:
        return Side(0, None, None, None)
    share, worth = revisions / posts, posts * (1 - burstiness) / (1 + burstiness)
    centre = share + _Z**2 / (2 * worth)
    spread = _Z * math.sqrt(share * (1 - share) / worth + _Z**2 / (4 * worth**2))
    scale = 1 + _Z**2 / worth
    return Side(
        posts, ratio(revisions, posts), ratio(max(centre - spread, 0), scale), ratio(centre + spread, scale)
    )


def _exceeds(high: Side, low: Side) -> bool:
    """Whether Newcombe's interval for the difference lies above zero."""
    if min(high.posts, low.posts) < _LEAST_POSTS:
        return False
    assert high.share is not None and high.low is not None and low.share is not None and low.high is not None
    return high.share - low.share > math.hypot(high.share - high.low, low.high - low.share)
