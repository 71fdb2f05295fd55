"""Gathers what a mission's page shows. Each part is bounded, so the page costs the same for any mission."""

from dataclasses import dataclass
from typing import NamedTuple

from spiralwatch.alerts.catalog import CORRECTION_RATE_HIGH, CORRECTION_SPIRAL
from spiralwatch.alerts.episodes import Alert
from spiralwatch.guard.overview import Overview, overview
from spiralwatch.health.evidence import Evidence, LedgerPage, PostPage, SlotHistory
from spiralwatch.health.figures import figure_lines
from spiralwatch.health.reader import Reader
from spiralwatch.health.summary import Summary
from spiralwatch.pages.chart import Chart, share_chart
from spiralwatch.suspects.results import Suspects


class Sizes(NamedTuple):
    alerts: int  # shown with their evidence
    evidence: int  # posts or writes for each of those
    slots: int  # that flip
    residue: int  # retracted posts, and slots for each
    holds: int  # locked slots, and writes that the gate stopped
    value_chars: int
    posts: int
    concessions: int


BRIEF = Sizes(alerts=6, evidence=3, slots=3, residue=5, holds=5, value_chars=300, posts=8, concessions=3)
AMPLE = Sizes(
    alerts=20, evidence=12, slots=20, residue=50, holds=50, value_chars=2000, posts=8, concessions=50
)
_SLOT_VALUES = 4  # enough to see it go back and forth


@dataclass(slots=True)
class MemoryView:
    summary: Summary
    sizes: Sizes
    slots: list[SlotHistory]
    guard: Overview
    suspects: Suspects


@dataclass(slots=True)
class MissionView:
    memory: MemoryView
    summary: Summary
    sizes: Sizes
    chart: Chart | None
    figures: list[tuple[str, str]]
    leading_alerts: list[tuple[Alert, Evidence]]
    other_alerts: list[Alert]
    posts: PostPage
    ledger: LedgerPage


def memory_view(reader: Reader, summary: Summary, sizes: Sizes) -> MemoryView:
    flipping = summary.memory.flipping[: sizes.slots]
    slots = [reader.slot(summary.mission, slot.slot, _SLOT_VALUES) for slot in flipping]
    return MemoryView(
        summary, sizes, slots, overview(reader, summary.mission), reader.suspects(summary.mission)
    )


def mission_view(
    reader: Reader,
    name: str,
    sizes: Sizes = BRIEF,
    *,
    posts_before: int | None = None,
    concessions_before: int | None = None,
) -> MissionView:
    summary = reader.summary(name)
    leading, others = _split_alerts(summary, sizes.alerts)
    return MissionView(
        memory=memory_view(reader, summary, sizes),
        summary=summary,
        sizes=sizes,
        chart=share_chart(summary, reader.timeline(name)),
        figures=list(figure_lines(summary)),
        leading_alerts=[(alert, reader.evidence(name, alert.id, sizes.evidence)) for alert in leading],
        other_alerts=others,
        posts=reader.posts(name, "all", sizes.posts, posts_before),
        ledger=reader.ledger(name, sizes.concessions, concessions_before),
    )


def _split_alerts(summary: Summary, most: int) -> tuple[list[Alert], list[Alert]]:
    """Those that the diagnosis rests on or that fire, gravest first; and the rest."""
    cited = {finding.alerts[0] for finding in summary.diagnosis if finding.alerts}
    spirals = any(a.name == CORRECTION_SPIRAL.name and a.state == "firing" for a in summary.alerts)

    def leads(alert: Alert) -> bool:
        says_less = spirals and alert.name == CORRECTION_RATE_HIGH.name
        return alert.id in cited or (alert.state == "firing" and not says_less)

    ranked = sorted(summary.alerts, key=lambda a: (a.state != "firing", -a.id))
    chosen = sorted(filter(leads, ranked), key=lambda a: (a.id not in cited, a.severity != "critical"))[:most]
    chosen.sort(key=lambda alert: alert.severity != "critical")
    return chosen, [alert for alert in ranked if alert not in chosen]
