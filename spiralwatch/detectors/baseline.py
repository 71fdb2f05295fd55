"""What share of revisions is usual, and where unusual begins."""

import statistics
from collections.abc import Sequence
from typing import Literal

import msgspec

from spiralwatch.settings import Settings

LEAST_MISSIONS = 10
LEAST_POSTS = 100
LATEST_MISSIONS = 200
# Without these bounds a fleet could learn that spiralling is normal, or that a few revisions are not.
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.15, 0.30
_MAD_TO_SIGMA = 1.4826


class Baseline(msgspec.Struct, frozen=True):
    share: float
    threshold: float
    source: Literal["default", "configured", "learned"]


def choose_baseline(settings: Settings, ended_shares: Sequence[float]) -> Baseline:
    """The fleet's own (median and MAD) once enough missions have ended, and until then the set one."""
    if settings.learn_baseline and len(ended_shares) >= LEAST_MISSIONS:
        median = statistics.median(ended_shares)
        sigma = _MAD_TO_SIGMA * statistics.median(abs(share - median) for share in ended_shares)
        threshold = min(max(median + 2 * sigma, LOWEST_THRESHOLD), HIGHEST_THRESHOLD)
        return Baseline(round(median, 4), round(threshold, 4), "learned")
    is_set = settings.model_fields_set & {"baseline", "baseline_sigma"}
    threshold = round(settings.baseline + 2 * settings.baseline_sigma, 6)
    return Baseline(settings.baseline, threshold, "configured" if is_set else "default")
