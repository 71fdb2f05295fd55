"""The figures on revisions: whose claims, per criterion, and chains of corrections upon corrections."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from spiralwatch.detectors.archive import RowKey, Space
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.baseline import Baseline
from spiralwatch.detectors.figures import bump, ratio
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.tally import Tally
from spiralwatch.events import Criterion, Event, Post

DELIVERED = Space("criterion", bool)
_DEEPEST = 100


@dataclass(slots=True)
class CorrectionSummary:
    corrections: int
    retractions: int
    share: float | None
    rolling_share: float | None
    baseline: float
    threshold: float
    baseline_source: Literal["default", "configured", "learned"]
    sigmas: float | None  # how far the share lies above the baseline, where the threshold is 2
    self_caught: int
    triggered: int
    of_teammates: int
    criteria: int
    posts_per_criterion: float | None
    per_criterion: float | None
    chained: int
    chain_depth: int | None


class Corrections(Detector):
    self_caught: int = 0
    triggered: int = 0
    of_teammates: int = 0
    criteria: int = 0
    by_depth: dict[int, int] = {}
    # A label can lower a count, and a Prometheus counter must not fall.
    most_corrections: int = 0
    most_retractions: int = 0

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        return [(DELIVERED, event.criterion)] if type(event) is Criterion else ()

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if record.revision != "none":
            self._count(record, 1, ctx.tally)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        self._count(before, -1, ctx.tally)
        self._count(after, 1, ctx.tally)

    def on_criterion(self, criterion: Criterion, ctx: Context) -> None:
        if not ctx.archive.get(DELIVERED, criterion.criterion):
            ctx.archive.put(DELIVERED, criterion.criterion, True)
            self.criteria += 1

    def _count(self, record: PostRecord, sign: int, tally: Tally) -> None:
        if not record.is_revision:
            return
        if record.target == "other":
            self.of_teammates += sign
        elif record.concession:
            self.triggered += sign
        else:
            self.self_caught += sign
        if record.revises:
            bump(self.by_depth, min(record.depth, _DEEPEST), sign)
        self.most_corrections = max(self.most_corrections, tally.corrections)
        self.most_retractions = max(self.most_retractions, tally.retractions)

    def summary(self, tally: Tally, baseline: Baseline) -> CorrectionSummary:
        rolling, sigma = tally.rolling_share, (baseline.threshold - baseline.share) / 2
        sigmas = (
            None if tally.share is None or sigma <= 0 else round((tally.share - baseline.share) / sigma, 2)
        )
        return CorrectionSummary(
            corrections=tally.corrections,
            retractions=tally.retractions,
            share=ratio(tally.revisions, tally.read),
            rolling_share=None if rolling is None else round(rolling, 6),
            baseline=baseline.share,
            threshold=baseline.threshold,
            baseline_source=baseline.source,
            sigmas=sigmas,
            self_caught=self.self_caught,
            triggered=self.triggered,
            of_teammates=self.of_teammates,
            criteria=self.criteria,
            posts_per_criterion=ratio(tally.posts, self.criteria),
            per_criterion=ratio(tally.revisions, self.criteria) if tally.read else None,
            chained=sum(count for depth, count in self.by_depth.items() if depth > 1),
            chain_depth=max(self.by_depth, default=None),
        )
