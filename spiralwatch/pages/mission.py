"""Gathers what a mission's page shows. Each part is bounded, so the page costs the same for any mission."""

from dataclasses import dataclass
from typing import NamedTuple

from spiralwatch.alerts.catalog import CORRECTION_RATE_HIGH, CORRECTION_SPIRAL
from spiralwatch.alerts.episodes import Alert
from spiralwatch.health.evidence import Evidence, LedgerPage, PostPage, SlotHistory
from spiralwatch.health.figures import figure_lines
from spiralwatch.health.reader import Reader
from spiralwatch.health.summary import Summary
from spiralwatch.pages.chart import Chart, share_chart


class Sizes(NamedTuple):
    alerts: int  # shown with their evidence
    evidence: int  # posts or writes for each of those
    slots: int  # shown with their history
    posts: int
    concessions: int


SERVED = Sizes(alerts=6, evidence=3, slots=3, posts=8, concessions=3)


@dataclass(slots=True)
class MissionView:
    summary: Summary
    sizes: Sizes
    chart: Chart | None
    figures: list[tuple[str, str]]
    leading_alerts: list[tuple[Alert, Evidence]]
    other_alerts: list[Alert]
    slots: dict[str, SlotHistory]
    posts: PostPage
    ledger: LedgerPage


def mission_view(
    reader: Reader,
    name: str,
    sizes: Sizes = SERVED,
    *,
    posts_before: int | None = None,
    concessions_before: int | None = None,
) -> MissionView:
    summary = reader.summary(name)
    leading, others = _split_alerts(summary, sizes.alerts)
    return MissionView(
        summary=summary,
        sizes=sizes,
        chart=share_chart(summary, reader.timeline(name)),
        figures=list(figure_lines(summary)),
        leading_alerts=[(alert, reader.evidence(name, alert.id)) for alert in leading],
        other_alerts=others,
        slots={slot.slot: reader.slot(name, slot.slot) for slot in summary.memory.flipping[: sizes.slots]},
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
