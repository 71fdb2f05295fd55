"""A linear model over a sentence's words. It is cheap, and picks the few sentences that the encoder reads."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from spiralwatch.classify.cues import FAMILIES_OF

BUCKETS = 1 << 17
NEAR_WORDS = 6

Words = Sequence[str]


@lru_cache(maxsize=1 << 15)
def _hashes(word: str) -> tuple[int, int, tuple[int, ...]]:
    """Of the word, its stem and its families."""
    families = tuple(crc32(f"<{family}>".encode()) for family in FAMILIES_OF.get(word, ()))
    return crc32(word.encode()), crc32(f"{word[:5]}…".encode()), families


def features(words: Words) -> tuple[list[int], list[int]]:
    """The buckets of the sentence's wording (words, stems, pairs), and of its cues (alone and in pairs)."""
    hashes = [_hashes(word) for word in words]
    plain = [0, *(word for word, _, _ in hashes)]
    wording = {*plain, *(stem for _, stem, _ in hashes), *(a * 31 + b + 1 for a, b in pairwise(plain))}
    found = [(at, family) for at, (_, _, families) in enumerate(hashes) for family in families]
    cues = {family for _, family in found}
    for index, (at, family) in enumerate(found):
        if at < 3:
            cues.add(family * 37)
        cues.update(family * 41 + b for later, b in found[index + 1 : index + 5] if later - at <= NEAR_WORDS)
    return [value % BUCKETS for value in wording], [value % BUCKETS for value in cues]


def wording_scale(count: int) -> float:
    """Without it a long sentence would score high for its length alone."""
    return float(count**-0.5)


class Ranker:
    def __init__(self, weights: NDArray[np.float32]) -> None:
        """One row per bucket and a last one for the bias; columns are revision and concession."""
        self.weights = weights

    def logits(self, sentences: Sequence[Words]) -> NDArray[np.float32]:
        buckets: list[int] = []
        starts, scales = [], []
        for words in sentences:
            wording, cues = features(words)
            starts += [len(buckets), len(buckets) + len(wording)]
            scales += [wording_scale(len(wording)), 1.0]
            buckets += [*wording, *cues, BUCKETS]  # the bias counts as a cue
        sums = (
            np.add.reduceat(self.weights.take(buckets, axis=0), starts)
            * np.array(scales, np.float32)[:, None]
        )
        return sums[::2] + sums[1::2]
