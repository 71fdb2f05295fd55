"""Fits the ranker: logistic regression in which the odds of a group of sentences are the sum of theirs."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from spiralwatch.classify.model import CONCESSION, REVISION
from spiralwatch.classify.ranker import BUCKETS, Ranker, features, wording_scale
from training.corpus import Post

# A feature's scale sets how lightly its weight is penalised.
CUE_SCALE, BIAS_SCALE = 0.5, 10.0
PENALTY = 1.0
WEIGHT_OF = {"post": 1.0, "channel": 1.0, "excerpt": 1.0, "replies": 0.02, "pairs": 0.05}
WRITTEN_WEIGHT, REAL_POSITIVE_WEIGHT = 0.2, 1.5


def fit_ranker(posts: list[Post]) -> Ranker:
    matrix = _matrix([words for post in posts for words in post.sentences])
    fitted = np.stack([_fit(matrix, posts, head) for head in (REVISION, CONCESSION)], axis=1)
    # Wording and cues share buckets at run time, which is harmless while they seldom collide.
    weights = np.vstack([fitted[:BUCKETS] + CUE_SCALE * fitted[BUCKETS:-1], BIAS_SCALE * fitted[-1]])
    return Ranker(weights.astype(np.float16).astype(np.float32))


def _matrix(sentences: list[tuple[str, ...]]) -> sparse.csr_matrix:
    columns, values, starts = [], [], [0]
    for words in sentences:
        wording, cues = features(words)
        columns += [*wording, *(BUCKETS + cue for cue in cues), 2 * BUCKETS]
        values += [wording_scale(len(wording))] * len(wording) + [CUE_SCALE] * len(cues) + [BIAS_SCALE]
        starts.append(len(columns))
    return sparse.csr_matrix((values, columns, starts), shape=(len(sentences), 2 * BUCKETS + 1))


def _groups(posts: list[Post], head: int) -> list[tuple[np.ndarray, float, float]]:
    """Rows of the matrix, the probability that one of them is positive, and a weight."""
    groups, offset = [], 0
    for post in posts:
        weight = WEIGHT_OF.get(post.kind, WRITTEN_WEIGHT)
        rows = offset + np.arange(len(post.sentences))
        offset += len(rows)
        known = (post.each[:, head] == 0) | (post.each[:, head] > 0) & ~post.marked
        groups += [(rows[at : at + 1], post.each[at, head], weight) for at in np.flatnonzero(known)]
        if post.whole[head] > 0 and post.marked.any():
            real = post.kind == "post" and post.whole[head] > 0.5
            # The evidence of a real post that does both shows its revision, and maybe not its concession.
            anywhere = real and head == CONCESSION and post.whole[REVISION] > 0.5
            weight *= REAL_POSITIVE_WEIGHT if real else 1
            groups.append((rows if anywhere else rows[post.marked], post.whole[head], weight))
    return groups


def _fit(matrix: sparse.csr_matrix, posts: list[Post], head: int) -> np.ndarray:
    members, targets, weights = zip(*_groups(posts, head), strict=True)
    targets, weights = np.array(targets), np.array(weights)
    group = np.repeat(np.arange(len(members)), [len(rows) for rows in members])
    x = matrix[np.concatenate(members)]
    used = np.unique(x.indices)
    x = x[:, used]
    # Steps in proportion to each feature's curvature, or the search would need thousands of them.
    stride = (PENALTY + 0.05 * (x.power(2).T @ weights[group])) ** -0.5

    def loss_and_gradient(steps: np.ndarray) -> tuple[float, np.ndarray]:
        theta = stride * steps
        odds = np.exp(np.clip(x @ theta, -200, 200))
        total = np.bincount(group, odds)
        loss = weights @ (np.log1p(total) - targets * np.log(total)) + PENALTY * (theta @ theta) / 2
        slope = (weights * (total / (1 + total) - targets) / total)[group] * odds
        return loss, stride * (x.T @ slope + PENALTY * theta)

    theta = np.zeros(matrix.shape[1])
    found = minimize(loss_and_gradient, theta[used], jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    theta[used] = stride * found.x
    return theta
