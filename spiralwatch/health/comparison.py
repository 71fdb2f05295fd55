"""Two missions side by side, each placed in the fleet; and the fleet grouped by a label."""

import bisect
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from spiralwatch.detectors.figures import ratio
from spiralwatch.detectors.tally import LEAST_POSTS
from spiralwatch.events.times import format_duration
from spiralwatch.health.summary import Summary

Unit = Literal["count", "share", "number", "seconds"]
LEAST_MISSIONS = 5  # for a place among them to mean anything
_QUANTILES = 200


class Counts(NamedTuple):
    """What the fleet's figures are made of, for one mission."""

    posts: int
    read: int
    revisions: int
    criteria: int
    active_hours: int
    labels: dict[str, str]


_FLEET_FIGURES: dict[str, Callable[[Counts], float | None]] = {
    "posts": lambda c: c.posts,
    "share": lambda c: ratio(c.revisions, c.read),
    "posts_per_criterion": lambda c: ratio(c.posts, c.criteria),
    "revisions_per_criterion": lambda c: ratio(c.revisions, c.criteria),
    "posts_per_active_hour": lambda c: ratio(c.posts, c.active_hours),
}


@dataclass(slots=True)
class Distribution:
    missions: int  # of at least 50 read posts
    quantiles: dict[str, list[float]]  # by figure, evenly spaced in rank

    def percentile(self, figure: str, value: float | None) -> float | None:
        values = self.quantiles.get(figure, ())
        if value is None or len(values) < LEAST_MISSIONS:
            return None
        return round(
            50 * (bisect.bisect_left(values, value) + bisect.bisect_right(values, value)) / len(values), 1
        )


@dataclass(slots=True)
class Row:
    figure: str
    title: str
    unit: Unit
    a: float | None
    b: float | None
    ratio: float | None  # b / a
    a_percentile: float | None  # in the fleet
    b_percentile: float | None


@dataclass(slots=True)
class Comparison:
    a: Summary
    b: Summary
    rows: list[Row]
    fleet_missions: int


@dataclass(slots=True)
class Group:
    """Medians over missions, since a mission and not a post is what an ablation repeats."""

    value: str | None  # None for the missions without the label
    missions: int
    posts: int
    share: float | None
    lowest_share: float | None
    highest_share: float | None
    posts_per_criterion: float | None
    revisions_per_criterion: float | None
    posts_per_active_hour: float | None


@dataclass(slots=True)
class Grouping:
    label: str
    groups: list[Group]
    labels: list[str]  # all that missions have


def _wait(kind: str, *, longest: bool) -> Callable[[Summary], float | None]:
    def figure(summary: Summary) -> float | None:
        waits = summary.gates.by_kind.get(kind)
        return None if waits is None else waits.longest_wait_seconds if longest else waits.median_wait_seconds

    return figure


_ROWS: tuple[tuple[str, str, Unit, Callable[[Summary], float | None]], ...] = (
    ("posts", "posts", "count", lambda s: s.posts),
    ("unread", "unread posts", "count", lambda s: s.unread),
    ("agents", "agents", "count", lambda s: s.agent_count),
    ("share", "correction share", "share", lambda s: s.corrections.share),
    ("criteria", "criteria delivered", "count", lambda s: s.corrections.criteria),
    ("posts_per_criterion", "posts per criterion", "number", lambda s: s.corrections.posts_per_criterion),
    ("revisions_per_criterion", "revisions per criterion", "number", lambda s: s.corrections.per_criterion),
    ("posts_per_active_hour", "posts per active hour", "number", lambda s: s.activity.posts_per_active_hour),
    ("review_wait_median", "review gate, median", "seconds", _wait("review", longest=False)),
    ("review_wait_longest", "review gate, longest", "seconds", _wait("review", longest=True)),
    ("human_wait_longest", "wait for a person, longest", "seconds", _wait("human", longest=True)),
    ("dark_gates", "dark gates", "count", lambda s: sum(kind.dark for kind in s.gates.by_kind.values())),
    ("rulings", "rulings", "count", lambda s: s.rulings.count),
    ("self_caught", "self-caught revisions", "count", lambda s: s.corrections.self_caught),
    ("triggered", "triggered revisions", "count", lambda s: s.corrections.triggered),
    ("chain_depth", "deepest chain of corrections", "count", lambda s: s.corrections.chain_depth),
    ("concessions", "concessions", "count", lambda s: s.concessions.count),
    ("cascades", "concession cascades", "count", lambda s: s.concessions.cascades),
    ("reversals", "memory reversals", "count", lambda s: s.memory.reversals),
    ("crossings", "same-second crossings", "count", lambda s: s.activity.crossings),
)


def compare(a: Summary, b: Summary, fleet: Distribution) -> Comparison:
    rows = []
    for figure, title, unit, value in _ROWS:
        of_a, of_b = value(a), value(b)
        if of_a or of_b or figure == "share":
            times = None if of_a is None or of_b is None else ratio(of_b, of_a)
            places = fleet.percentile(figure, of_a), fleet.percentile(figure, of_b)
            rows.append(Row(figure, title, unit, of_a, of_b, times, *places))
    return Comparison(a, b, rows, fleet.missions)


def distribution(fleet: Iterable[Counts]) -> Distribution:
    long_enough = [counts for counts in fleet if counts.read >= LEAST_POSTS]
    quantiles = {}
    for figure in _FLEET_FIGURES:
        values = _values(figure, long_enough)
        kept = min(len(values), _QUANTILES)
        quantiles[figure] = [values[(2 * index + 1) * len(values) // (2 * kept)] for index in range(kept)]
    return Distribution(len(long_enough), quantiles)


def group_by(label: str, fleet: Sequence[Counts]) -> Grouping:
    members: dict[str | None, list[Counts]] = defaultdict(list)
    for counts in fleet:
        members[counts.labels.get(label)].append(counts)
    groups = [_group(value, members[value]) for value in sorted(members, key=lambda v: (v is None, v))]
    return Grouping(label, groups, sorted({name for counts in fleet for name in counts.labels}))


def _group(value: str | None, members: list[Counts]) -> Group:
    def median(figure: str) -> float | None:
        values = _values(figure, members)
        return statistics.median(values) if values else None

    shares = _values("share", members)
    return Group(
        value=value,
        missions=len(members),
        posts=sum(counts.posts for counts in members),
        share=median("share"),
        lowest_share=min(shares, default=None),
        highest_share=max(shares, default=None),
        posts_per_criterion=median("posts_per_criterion"),
        revisions_per_criterion=median("revisions_per_criterion"),
        posts_per_active_hour=median("posts_per_active_hour"),
    )


def _values(figure: str, fleet: Iterable[Counts]) -> list[float]:
    return sorted(value for value in map(_FLEET_FIGURES[figure], fleet) if value is not None)


def format_figure(value: float | None, unit: Unit) -> str:
    if value is None:
        return "–"
    if unit == "seconds":
        return format_duration(value)
    return format(value, {"count": ",.0f", "share": ".1%", "number": ",.1f"}[unit])
