"""Blends the scores of a post's sentences into calibrated probabilities for the whole."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from spiralwatch.classify.model import Scored

CALIBRATION_FILE = "calibration.json"
# Added to the logit of a post's first sentences, which say what it is about.
_OPENING_SENTENCES, _OPENING_BONUS = 2, 0.5
# Taken off the logit of a sentence that the encoder did not read.
_UNREAD_DISCOUNT = 1.0
# Stands in for a post's logit where there is no sentence to score.
_FLOOR_LOGIT = -7.0
# Only the highest count, or enough harmless sentences would add up to a revision.
_POOLED_SENTENCES = 8
# Over 1, several likely sentences count for more than the sum of their odds: a revision is usually explained.
_SOFTNESS = 1.35
# A long post has more chances to score high by accident, which the blend allows for between these lengths.
_FEWEST_SENTENCES, _MOST_SENTENCES = 5, 64


def sentence_logits(scored: Scored, head: int) -> NDArray[np.float32]:
    ranks = scored.ranks[:, head]
    logits = ranks - _UNREAD_DISCOUNT
    logits[scored.picked] = (scored.logits[:, head] + ranks[scored.picked]) / 2
    logits[:_OPENING_SENTENCES] += _OPENING_BONUS
    return logits


def signals(scored: Scored, head: int) -> NDArray[np.float64]:
    """The log-odds that some sentence is positive, the post's length, and a constant."""
    highest = np.sort(sentence_logits(scored, head))[-_POOLED_SENTENCES:]
    pooled = _SOFTNESS * np.logaddexp.reduce(highest / _SOFTNESS, initial=_FLOOR_LOGIT / _SOFTNESS)
    length = min(max(len(scored.ranks), _FEWEST_SENTENCES), _MOST_SENTENCES)
    return np.array([pooled, np.log1p(length), 1.0])


class Blend(msgspec.Struct, frozen=True):
    weights: tuple[float, ...]
    threshold: float  # below a half, since doubtful posts that are all refused would bias the share

    def probability(self, signals: NDArray[np.float64]) -> float:
        return float(np.exp(-np.logaddexp(0, -signals @ self.weights)))


class Calibration(msgspec.Struct, frozen=True):
    revision: Blend
    concession: Blend
