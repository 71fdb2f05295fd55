"""Blends the ranker's and the encoder's scores into calibrated probabilities for a whole post."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from spiralwatch.classify.model import Scored

CALIBRATION_FILE = "calibration.json"
# Stands in for a post's logit where there is no sentence to score.
_FLOOR_LOGIT = -7.0
# Only the highest count, or enough harmless sentences would add up to a revision.
_POOLED_SENTENCES = 8


def signals(scored: Scored, head: int) -> NDArray[np.float64]:
    """Each scorer's log-odds that some sentence is positive, and a constant."""
    pooled = [
        np.logaddexp.reduce(np.sort(logits[:, head])[-_POOLED_SENTENCES:], initial=_FLOOR_LOGIT)
        for logits in (scored.logits, scored.ranks)
    ]
    return np.array([*pooled, 1.0])


class Blend(msgspec.Struct, frozen=True):
    weights: tuple[float, ...]
    threshold: float  # below a half, since doubtful posts that are all refused would bias the share

    def probability(self, signals: NDArray[np.float64]) -> float:
        return float(np.exp(-np.logaddexp(0, -signals @ self.weights)))


class Calibration(msgspec.Struct, frozen=True):
    revision: Blend
    concession: Blend
