"""How well a classifier's readings agree with labels, with bootstrap intervals."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000

Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]  # how often each post was drawn: one row per resample, one column per post
Values = NDArray[np.float64]


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    """One labelled post, and what the classifier said of it."""

    team: str
    revision: bool
    concession: bool
    predicted_revision: bool
    predicted_concession: bool
    sure: bool = True  # false for a close call
    random: bool = True  # false where a keyword picked the post, so that it says nothing of a share


class Estimate(msgspec.Struct, frozen=True):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.value:{spec}} ({self.low:{spec}}–{self.high:{spec}})"


class Detection(msgspec.Struct, frozen=True):
    """A figure is None where it is undefined, such as recall with no positive label."""

    labelled: int
    predicted: int
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None


class TeamShare(msgspec.Struct, frozen=True):
    team: str
    posts: int
    labelled_ratio: float
    predicted_ratio: float


class Scores(msgspec.Struct, frozen=True):
    posts: int
    revisions: Detection
    clear_revisions: Detection  # close calls left out
    concessions: Detection
    shares: list[TeamShare]  # from randomly sampled posts alone
    share_error_points: Estimate | None  # the mean over teams of the absolute error


def score(outcomes: Sequence[Outcome]) -> Scores:
    """Intervals come from resampling each team's posts, with a fixed seed."""

    def flags(name: str) -> Flags:
        return np.array([getattr(outcome, name) for outcome in outcomes], dtype=bool)

    names = np.array([outcome.team for outcome in outcomes])
    teams = {str(name): names == name for name in np.unique(names)}
    counts = _resample(list(teams.values()), len(outcomes))
    truth, predicted, sure, random = map(flags, ("revision", "predicted_revision", "sure", "random"))
    sampled = {name: member & random for name, member in teams.items() if (member & random).any()}
    errors = [
        abs(
            _ratio(
                _total(counts, member & predicted) - _total(counts, member & truth), _total(counts, member)
            )
        )
        for member in sampled.values()
    ]
    return Scores(
        posts=len(outcomes),
        revisions=_detection(counts, truth, predicted),
        clear_revisions=_detection(counts, truth & sure, predicted & sure),
        concessions=_detection(counts, flags("concession"), flags("predicted_concession")),
        shares=[
            TeamShare(name, int(member.sum()), float(truth[member].mean()), float(predicted[member].mean()))
            for name, member in sampled.items()
        ],
        share_error_points=_estimate(100 * np.mean(errors, axis=0)) if errors else None,
    )


def _resample(teams: list[Flags], posts: int) -> Counts:
    """Row 0 is the sample itself."""
    generator = np.random.default_rng(0)
    counts = np.ones((1 + RESAMPLES, posts), dtype=np.int64)
    for member in teams:
        size = int(member.sum())
        counts[1:, member] = generator.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return counts


def _detection(counts: Counts, truth: Flags, predicted: Flags) -> Detection:
    hits, labelled, flagged = (_total(counts, chosen) for chosen in (truth & predicted, truth, predicted))
    return Detection(
        labelled=int(truth.sum()),
        predicted=int(predicted.sum()),
        precision=_estimate(_ratio(hits, flagged)),
        recall=_estimate(_ratio(hits, labelled)),
        f1=_estimate(_ratio(2 * hits, labelled + flagged)),
    )


def _total(counts: Counts, chosen: Flags) -> Values:
    return np.asarray(counts[:, chosen].sum(axis=1), dtype=np.float64)


def _ratio(numerator: Values, denominator: Values) -> Values:
    return np.divide(numerator, denominator, out=np.full_like(numerator, np.nan), where=denominator > 0)


def _estimate(values: Values) -> Estimate | None:
    if np.isnan(values[0]):
        return None
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return Estimate(float(values[0]), float(low), float(high))
