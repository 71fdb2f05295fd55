"""A mission, or the fleet, at a glance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import msgspec
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spiralwatch.alerts.episodes import Alert
from spiralwatch.detectors.timeline import Point
from spiralwatch.events.times import format_duration
from spiralwatch.health.comparison import format_figure
from spiralwatch.health.evidence import Evidence
from spiralwatch.health.figures import figure_lines
from spiralwatch.health.summary import FleetPage, Summary
from spiralwatch.suspects.results import Suspects
from spiralwatch.terminal.chart import share_chart
from spiralwatch.terminal.style import COLOURS, badge, console, indented, table, when
from spiralwatch.terminal.suspects import suspect_parts
from spiralwatch.text import count, excerpt, printable

_ALERTS, _EVIDENCE, _AGENTS = 6, 3, 6  # shown of each


class Source(Protocol):
    def summary(self, name: str) -> Summary: ...
    def timeline(self, name: str) -> list[Point]: ...
    def evidence(self, name: str, alert_id: int) -> Evidence: ...
    def suspects(self, name: str) -> Suspects: ...


def print_reports(source: Source, names: Sequence[str]) -> None:
    out = console()
    summaries = [source.summary(name) for name in names]
    for summary in summaries:
        for part in _report(source, summary, out.width):
            out.print(part)
        out.print()
    if len(summaries) > 1:
        print_fleet(
            FleetPage(sorted(summaries, key=lambda summary: -list(COLOURS).index(summary.status)), None)
        )


def print_fleet(page: FleetPage) -> None:
    if not page.missions:
        return console().print("No missions yet. Send some events, or try `spiralwatch demo`.")
    fleet = table("status", "mission", "firing", "posts", "share", "lately", "open gates", text_columns=3)
    for summary in page.missions:
        firing = dict.fromkeys(alert.name for alert in summary.alerts if alert.state == "firing")
        oldest = summary.gates.oldest_open_seconds
        fleet.add_row(
            Text(summary.status, COLOURS[summary.status]),
            excerpt(summary.mission, 40) + (" (ended)" if summary.ended_at else ""),
            ", ".join(firing),
            f"{summary.posts:,}",
            format_figure(summary.corrections.share, "share"),
            format_figure(summary.corrections.rolling_share, "share"),
            "" if oldest is None else f"{summary.gates.open}, {format_duration(oldest)}",
        )
    fleet.caption = "More with --limit." if page.next else None
    return console().print(fleet)


def _report(source: Source, summary: Summary, width: int) -> Iterator[RenderableType]:
    about = [count(summary.posts, "post"), count(summary.agent_count, "agent")]
    if summary.last_active_at:
        about.append(f"{'ended, ' * bool(summary.ended_at)}last active {when(summary.last_active_at)} UTC")
    if summary.silenced_until:
        about.append(f"silenced until {when(summary.silenced_until)} UTC")
    yield Text.assemble(
        badge(summary.status), " ", (printable(summary.mission), "bold"), (f"  {', '.join(about)}", "dim")
    )
    if summary.diagnosis:
        findings = Table.grid(padding=(0, 1))
        for number, finding in enumerate(summary.diagnosis, 1):
            findings.add_row(
                f"{number}.", Text.assemble(printable(finding.text), (f"\n→ {finding.remedy}", "dim"))
            )
        yield from _section("Why", findings)
    if len(points := source.timeline(summary.mission)) > 1:
        yield from _section(
            "Revisions among the last 100 posts",
            share_chart(points, summary.corrections.threshold, max(10, width - 20)),
        )
    figures = Table.grid(padding=(0, 2))
    figures.add_column(style="dim", no_wrap=True, max_width=24)
    for title, line in figure_lines(summary):
        figures.add_row(printable(title), printable(line))
    if figures.rows:
        yield from _section("Figures", figures)
    if summary.corrections.corrections or summary.corrections.retractions or summary.concessions.count:
        yield from _section("Agents", _agents(summary))
    if summary.alerts:
        yield from _section("Alerts", *_alerts(source, summary))
    if suspected := list(suspect_parts(source.suspects(summary.mission))):
        yield from _section("Suspected (no alert is raised for these)", *suspected)


def _section(title: str, *parts: RenderableType) -> Iterator[RenderableType]:
    yield Text(f"\n{title}", "bold")
    for part in parts:
        yield Padding(part, (0, 0, 0, 2), expand=False)


def _agents(summary: Summary) -> Table:
    agents = table(
        "agent", "posts", "revisions", "share", "self-caught", "triggered", "concessions", "mostly to"
    )
    for agent in summary.agents[:_AGENTS]:
        counts = (agent.self_caught, agent.triggered, agent.concessions)
        agents.add_row(
            excerpt(agent.agent, 24),
            *(f"{agent.posts:,}", f"{agent.revisions:,}", format_figure(agent.share, "share")),
            *(f"{number:,}" for number in counts),
            excerpt(next(iter(agent.concedes_to), ""), 24),
        )
    return agents


def _alerts(source: Source, summary: Summary) -> Iterator[RenderableType]:
    """Those that fire, then the gravest of the rest. A spiral says all that its warning does."""
    spiralled = {alert.state for alert in summary.alerts if alert.name == "CorrectionSpiral"}
    alerts = [a for a in summary.alerts if a.name != "CorrectionRateHigh" or a.state not in spiralled]
    alerts.sort(key=lambda alert: (alert.state != "firing", alert.severity != "critical", -alert.id))
    for alert in alerts[:_ALERTS]:
        yield _alert(alert)
        if alert.detail and alert.state == "firing":
            yield indented(alert.detail)
        yield Padding(_evidence(source.evidence(summary.mission, alert.id)), (0, 0, 0, 4), expand=False)
    if rest := Counter(alert.name for alert in alerts[_ALERTS:]):
        yield Text("and " + ", ".join(f"{total} more {name}" for name, total in rest.items()), "dim")


def _alert(alert: Alert) -> Text:
    if alert.resolved_at is None:
        style, state = (
            f"bold {COLOURS[alert.severity]}",
            "firing" + ", acknowledged" * bool(alert.acknowledged_at),
        )
    else:
        style, state = (
            "bold",
            f"resolved after {format_duration((alert.resolved_at - alert.fired_at).total_seconds())}",
        )
    timing = f" #{alert.id} {state}; from post {alert.fired_at_post:,}, {when(alert.fired_at)}\n"
    return Text.assemble((alert.name, style), (timing, "dim"), "  ", printable(alert.summary))


def _evidence(evidence: Evidence) -> Table:
    lines = Table.grid(padding=(0, 1))
    lines.add_column(style="dim", no_wrap=True)
    for post in evidence.posts[-_EVIDENCE:]:
        lines.add_row(
            f"post {post.number} {excerpt(post.agent, 20)}:", excerpt(post.evidence or post.text, 150)
        )
    for write in evidence.writes[-_EVIDENCE - 1 :]:
        lines.add_row(
            f"{excerpt(write.agent, 20)} wrote:", excerpt(msgspec.json.encode(write.value).decode(), 150)
        )
    return lines
