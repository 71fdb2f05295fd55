"""Draws training examples: a few sentences of one post, picked much as they are at run time."""

from dataclasses import dataclass

import numpy as np

from spiralwatch.classify.digest import pick
from training.corpus import Post

MAX_WORDS, SENTENCE_COUNTS = 72, (1, 1, 2, 2, 3)
# Real posts are drawn more often the more they teach.
POSITIVE_RATE, EASY_RATE, EASY_LOGIT = 3.0, 0.3, -2.5


@dataclass
class Digest:
    sentences: list[tuple[str, ...]]
    each: np.ndarray  # labels of each sentence, NaN where unknown
    whole: np.ndarray  # whether any sentence is a revision, and a concession; NaN where unknown


def draw(
    posts: list[Post], ranks: list[np.ndarray], rates: dict[str, float], rng: np.random.Generator
) -> list[Digest]:
    """Each post gives about `rates[post.kind]` digests. `ranks` holds the ranker's logits for each."""
    digests = []
    for post, logits in zip(posts, ranks, strict=True):
        if not post.sentences:
            continue
        rate = rates.get(post.kind, rates["other"])
        if post.kind == "post" and (post.whole[:2] > 0.5).any():
            rate *= POSITIVE_RATE
        elif post.kind == "post" and logits.max() < EASY_LOGIT:
            rate *= EASY_RATE
        digests += [_draw_one(post, logits, rng) for _ in range(int(rate + rng.random()))]
    return digests


def _draw_one(post: Post, logits: np.ndarray, rng: np.random.Generator) -> Digest:
    positive = post.each[:, :2] > 0.5
    others = np.flatnonzero(positive.any(axis=1) & ~post.marked)
    focus = post.marked
    if rng.random() > 1.5 / (1.5 + len(others)):
        focus = np.arange(len(logits)) == rng.choice(others)
    noisy = logits + rng.gumbel(size=(len(logits), 1)) + 20 * focus[:, None]
    lengths = [len(words) for words in post.sentences]
    picked = pick(noisy, lengths, MAX_WORDS, int(rng.choice(SENTENCE_COUNTS)), min_logit=-np.inf)

    # The post's label holds for the digest only if what the label rests on was picked.
    whole = post.whole[:2].copy()
    has_marked = post.marked[picked].sum() == post.marked.sum()
    shown = np.where(positive.any(axis=0), positive[picked].any(axis=0), has_marked)
    whole[(whole > 0) & ~shown] = np.nan
    if post.kind == "excerpt" and not post.marked[picked].all():
        whole[whole < 0.5] = np.nan
    return Digest([post.sentences[at] for at in picked], post.each[picked], whole)
