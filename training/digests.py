"""Draws training examples: a few sentences of one post, picked much as they are at run time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spiralwatch.classify.cues import FAMILIES_OF
from spiralwatch.classify.digest import pick
from spiralwatch.classify.ranker import Ranker
from training.corpus import Post
from training.optimising import batched

BATCH_SIZE, SENTENCE_COUNTS, MAX_WORDS = 32, (1, 1, 1, 2, 2, 3, 4), 72
# Real posts are drawn more often the more they teach: by their label, and for each doubtful sentence.
POSITIVE_RATE, EASY_RATE, MAX_RATE = 2.0, 0.25, 5.0
DOUBTFUL_RATE, DOUBTFUL_LOGIT = 0.4, -2.5
UNFOCUSED_SHARE = 0.3  # so that the harmless sentences of a revising post are seen too
BLURRED_SHARE, SHORTEST_BLURRED = 0.2, 5


@dataclass
class Digest:
    sentences: list[tuple[str, ...]]
    each: np.ndarray  # labels of each sentence, NaN where unknown
    whole: np.ndarray  # whether any sentence is a revision, and a concession; NaN where unknown

    def length(self) -> int:
        return sum(map(len, self.sentences))


class Sampler:
    def __init__(self, posts: list[Post], ranker: Ranker, seed: int, blur: bool) -> None:
        self._blur = blur
        self._ranked = [(post, ranker.logits(post.sentences)) for post in posts if post.sentences]
        self._rng = np.random.default_rng(seed)

    def batches(self, epochs: list[dict[str, float]]) -> list[list[Digest]]:
        """In an epoch with `rates`, each post gives about `rates[post.kind]` digests."""
        return [
            batch
            for rates in epochs
            for batch in batched(list(self._draw(rates)), BATCH_SIZE, Digest.length, self._rng)
        ]

    def _draw(self, rates: dict[str, float]) -> Iterator[Digest]:
        for post, logits in self._ranked:
            rate = rates.get(post.kind, rates["other"])
            if post.kind in ("post", "channel"):
                doubtful = (logits.max(axis=1) > DOUBTFUL_LOGIT).sum()
                least = POSITIVE_RATE if (post.whole[:2] > 0.5).any() else EASY_RATE
                rate *= min(least + DOUBTFUL_RATE * doubtful, MAX_RATE)
            for _ in range(int(rate + self._rng.random())):
                digest = _draw_one(post, logits, self._rng)
                if self._blur:
                    digest.sentences = [blurred(words, self._rng) for words in digest.sentences]
                yield digest


def _draw_one(post: Post, logits: np.ndarray, rng: np.random.Generator) -> Digest:
    positive = post.each[:, :2] > 0.5
    others = np.flatnonzero(positive.any(axis=1) & ~post.marked)
    focus = post.marked
    if rng.random() > 1.5 / (1.5 + len(others)):
        focus = np.arange(len(logits)) == rng.choice(others)
    if post.kind == "post" and rng.random() < UNFOCUSED_SHARE:
        focus = np.zeros(len(logits), bool)
    noisy = logits.max(axis=1) + rng.gumbel(size=len(logits)) + 20 * focus
    lengths = [len(words) for words in post.sentences]
    picked = pick(noisy, lengths, int(rng.choice(SENTENCE_COUNTS)), MAX_WORDS, least=-np.inf)

    # The post's label holds for the digest only if what the label rests on was picked.
    whole = post.whole[:2].copy()
    has_marked = post.marked[picked].sum() == post.marked.sum()
    shown = np.where(positive.any(axis=0), positive[picked].any(axis=0), has_marked)
    whole[(whole > 0) & ~shown] = np.nan
    if post.kind == "excerpt" and not post.marked[picked].all():
        whole[whole < 0.5] = np.nan
    return Digest([post.sentences[at] for at in picked], post.each[picked], whole)


def blurred(words: tuple[str, ...], rng: np.random.Generator) -> tuple[str, ...]:
    """Hides some longer words that are no cues, so that a model cannot get by on a team's subject matter."""
    hidden = rng.random(len(words)) < BLURRED_SHARE
    return tuple(
        "`" if hide and len(word) >= SHORTEST_BLURRED and word not in FAMILIES_OF else word
        for word, hide in zip(words, hidden, strict=True)
    )
