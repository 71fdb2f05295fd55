"""Fits the blend and its threshold to scores of posts whose team the scoring model never saw."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from spiralwatch.classify.model import CONCESSION, REVISION, Scored
from spiralwatch.classify.verdict import Blend, Calibration, signals
from training.corpus import Post


def calibrate(left_out: list[tuple[Post, Scored]]) -> Calibration:
    return Calibration(revision=_blend(left_out, REVISION), concession=_blend(left_out, CONCESSION))


def _blend(left_out: list[tuple[Post, Scored]], head: int) -> Blend:
    x = np.array([signals(scored, head) for _, scored in left_out])
    positive = np.array([post.whole[head] > 0.5 for post, _ in left_out])
    fitted = LogisticRegression(C=10, fit_intercept=False).fit(x, positive)
    # As many posts are flagged as are labelled. That keeps shares unbiased, and is steadier than the best F1.
    threshold = np.quantile(fitted.predict_proba(x)[:, 1], 1 - positive.mean())
    return Blend(tuple(fitted.coef_[0].round(4).tolist()), round(float(threshold), 3))
