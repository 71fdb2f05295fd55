"""Picks the sentences of a post that the encoder reads. Its time goes with their length."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

# A post this short is read whole, whatever the ranker thinks of it.
SHORT_POST_WORDS = 24
# "You're right." or "Correction:" means little without the sentence that follows.
LEAD_IN_WORDS = 7
MAX_WORDS = 48
MAX_SENTENCES = 3
# What a sentence needs to get into the first digest, and into the second.
MIN_LOGITS = (-2.3, -1.0)


def digests(logits: NDArray[np.float32], lengths: Sequence[int]) -> Iterator[list[int]]:
    """Sentences to read together, given the ranker's logits and the length in words of each."""
    if not lengths:
        return
    if sum(lengths) <= SHORT_POST_WORDS:
        yield list(range(len(lengths)))
        return
    priority = logits.max(axis=1)
    for min_logit in MIN_LOGITS:
        if picked := pick(priority, lengths, MAX_SENTENCES, MAX_WORDS, min_logit):
            priority[picked] = -np.inf
            yield picked


def pick(
    priority: NDArray[np.float32], lengths: Sequence[int], count: int, words: int, least: float
) -> list[int]:
    """In reading order, those of the `count` likeliest sentences that fit in `words`. -inf marks one already read."""
    picked: set[int] = set()
    for index in np.argsort(-priority, kind="stable")[:count].tolist():
        if priority[index] < least:
            break
        leads_in = lengths[index] <= LEAD_IN_WORDS and index + 1 < len(lengths)
        for wanted in (index, index + 1) if leads_in else (index,):
            if priority[wanted] > -np.inf and sum(lengths[at] for at in picked | {wanted}) <= words:
                picked.add(wanted)
    return sorted(picked)
