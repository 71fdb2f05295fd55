"""The test that chance does not explain a high share: Page's CUSUM, over a two-state Markov chain.

Revisions come in bursts, so one that follows another is weaker evidence than one that stands alone. A sum
of log-likelihood ratios that allows for this (Mousavi and Reynolds' Markov binary CUSUM) pages sooner than
a Bernoulli one at the same rate of false alarms. `benchmarks/false_alarms.py` measures both sides.
"""

import functools
import math
from typing import NamedTuple

from spiralwatch.detectors.baseline import Baseline

SPIRAL_EVIDENCE = 4.6
HEAD_START = 1.5  # a mission that spirals tends to do so from its first post
RECOVERY_EVIDENCE = 6.0

_BURSTINESS = 0.15  # lag-1 correlation
_SPIRAL_ODDS = 2.0  # of a revision, in a spiral against a mission that is only busy
_RECOVERY_ODDS = 2.4
# A fleet of like missions learns a threshold close above its baseline. One of them that runs this far above
# the baseline is still only busy, up to the share that no team has been seen to spiral at.
_BUSY_MARGIN, _BUSY_AT_MOST = 0.065, 0.197

Weights = tuple[float, ...]  # by 2 * (the post before was a revision) + (this one is)


class Test(NamedTuple):
    spiral: Weights
    recovery: Weights


@functools.lru_cache(maxsize=1024)
def test_for(baseline: Baseline) -> Test:
    """Shares either side of the threshold, so that evidence grows only above it."""
    step = math.sqrt(_SPIRAL_ODDS)
    busy = max(_scale_odds(baseline.threshold, 1 / step), min(baseline.share + _BUSY_MARGIN, _BUSY_AT_MOST))
    tipping = _scale_odds(busy, step)
    return Test(
        spiral=_weights(busy, _scale_odds(busy, _SPIRAL_ODDS)),
        recovery=_weights(tipping, _scale_odds(tipping, 1 / _RECOVERY_ODDS)),
    )


def _scale_odds(share: float, factor: float) -> float:
    return share * factor / (1 - share + share * factor)


def _weights(null: float, alternative: float) -> Weights:
    def chance(share: float, previous: int, revision: int) -> float:
        of_revision = share * (1 - _BURSTINESS) + _BURSTINESS * previous
        return of_revision if revision else 1 - of_revision

    return tuple(math.log(chance(alternative, p, r) / chance(null, p, r)) for p in (0, 1) for r in (0, 1))
