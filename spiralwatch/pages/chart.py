"""Where things lie on the chart of the share. Positions are percentages, so that one drawing fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spiralwatch.detectors.timeline import Point
from spiralwatch.health.summary import Summary

_MOST_TICKS = 5


class Tick(NamedTuple):
    at: float
    label: str


class Flag(NamedTuple):
    x: float
    kind: str  # a severity, or "marker"
    title: str


@dataclass(slots=True)
class Chart:
    line: str  # as the `points` of a polyline
    area: str
    end: tuple[float, float]
    baseline_y: float
    threshold_y: float
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    flags: list[Flag]
    peak: Point


def share_chart(summary: Summary, points: Sequence[Point]) -> Chart | None:
    """By post and not by time, as the share's window is: agents' clocks jump, and teams rest for days."""
    if not points:
        return None
    figures, peak = summary.corrections, max(points, key=lambda point: point.rolling_share)
    posts = max(summary.posts, points[-1].post)
    highest_percent = min(100, 115 * max(peak.rolling_share, figures.threshold))
    step = _round_step(highest_percent)
    top_percent = step * max(1, math.ceil(highest_percent / step))

    def x(post: int) -> float:
        return round(100 * post / posts, 2)

    def y(share: float) -> float:
        return round(100 - 100 * 100 * share / top_percent, 2)

    places = [(x(point.post), y(point.rolling_share)) for point in points]
    line = " ".join(f"{left},{top}" for left, top in places)
    alerts = sorted(summary.alerts, key=lambda alert: alert.severity == "critical")  # drawn last, so on top
    flags = [Flag(x(a.fired_at_post), a.severity, f"{a.name}, at post {a.fired_at_post:,}") for a in alerts]
    flags += [Flag(x(m.at_post), "marker", f"{m.name}, at post {m.at_post:,}") for m in summary.markers]
    return Chart(
        line=line,
        area=f"{places[0][0]},100 {line} {places[-1][0]},100",
        end=places[-1],
        baseline_y=y(figures.baseline),
        threshold_y=y(figures.threshold),
        x_ticks=[Tick(x(post), f"{post:,}") for post in range(0, posts + 1, _round_step(posts))],
        y_ticks=[Tick(y(percent / 100), f"{percent}%") for percent in range(0, top_percent + 1, step)],
        flags=flags,
        peak=peak,
    )


def _round_step(span: float) -> int:
    steps = (digit * 10**power for power in range(20) for digit in (1, 2, 5))
    return next(int(step) for step in steps if step * _MOST_TICKS >= span)
