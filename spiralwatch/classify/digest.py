"""Picks the sentences of a post that the encoder reads. Its time goes with their length."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A post this short is read whole, whatever the ranker thinks of it.
SHORT_POST_WORDS = 24
# "You're right." or "Correction:" means little without the sentence that follows.
LEAD_IN_WORDS = 7
MAX_WORDS = 56
MAX_SENTENCES = 3
MIN_LOGIT = -2.8


def pick(
    logits: NDArray[np.float32],
    lengths: Sequence[int],
    max_words: int = MAX_WORDS,
    max_sentences: int = MAX_SENTENCES,
    min_logit: float = MIN_LOGIT,
) -> list[int]:
    """Indices in reading order, given the ranker's logits and the length in words of each sentence."""
    if sum(lengths) <= SHORT_POST_WORDS:
        return list(range(len(lengths)))
    priority = logits.max(axis=1)
    picked: set[int] = set()
    for index in np.argsort(-priority, kind="stable")[:max_sentences].tolist():
        if priority[index] < min_logit:
            break
        leads_in = lengths[index] <= LEAD_IN_WORDS and index + 1 < len(lengths)
        for wanted in (index, index + 1) if leads_in else (index,):
            if sum(lengths[at] for at in picked | {wanted}) <= max_words:
                picked.add(wanted)
    return sorted(picked)
