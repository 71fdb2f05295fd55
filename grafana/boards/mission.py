"""The mission board: what is wrong with one mission, and since when."""

from grafana_foundation_sdk.builders import dashboard, timeseries

from grafana.boards import parts
from grafana.boards.parts import SERVICE_URL, SOURCE, figure, fixed_colour, graph, link, setting

# Grafana's default escaping leaves a double quote alone, and :doublequote leaves a backslash.
# A regex in a raw string needs neither, and only a backtick can end it.
_THIS = "mission=~`${mission:regex}`"
_PAGE_URL = f"{SERVICE_URL}/missions/${{mission:percentencode}}"


def _of(metric: str, by: str = "mission") -> str:
    """One line whichever worker exports it."""
    return f"max by ({by}) (spiralwatch_{metric}{{{_THIS}}})"


def mission_board() -> dashboard.Dashboard:
    board = (
        parts.board("spiralwatch: mission", parts.MISSION_UID)
        .description("One mission's correction share, concessions, gates and memory.")
        .with_variable(parts.variable("mission", "spiralwatch_mission_status", "mission").label("Mission"))
        .link(link("Read the posts", _PAGE_URL).target_blank(True))
        .link(link("Fleet", f"/d/{parts.FLEET_UID}?var-datasource=${{datasource}}").keep_time(True))
    )
    for severity, colour in (("critical", "red"), ("warning", "orange")):
        board.annotation(
            dashboard.AnnotationQuery()
            .name(f"{severity.capitalize()} alerts")
            .datasource(SOURCE)
            .icon_color(colour)
            .expr(f'max by (alert, severity) (spiralwatch_alert_firing{{{_THIS}, severity="{severity}"}})')
        )
    for panel in (
        figure(
            "Status", "The worst alert that is firing.", _of("mission_status"), words=parts.STATUS
        ).data_links([link("Read the posts", _PAGE_URL).target_blank(True)]),
        figure(
            "Share now",
            "Corrections and retractions among the last 100 posts, from the 50th post on.",
            _of("correction_share_ratio"),
            unit="percentunit",
        ),
        figure(
            "Threshold",
            "Two standard deviations above this mission's baseline.",
            _of("correction_threshold_ratio"),
            unit="percentunit",
        ),
        figure(
            "Oldest open gate",
            "A team that cannot get a ruling re-litigates. Look here first when the share is high.",
            _of("gate_oldest_open_seconds"),
            unit="s",
        ),
        figure(
            "Residue",
            "Memory slots that still rest on a retracted post.",
            _of("memory_residue_slots"),
            alarm=(1, "orange"),
        ),
        figure(
            "Paging",
            "A silenced mission pages nobody, directly or through Prometheus.",
            f"{_of('alert_silenced')} or 0 * {_of('mission_status')}",
            words={0: ("on", "#555555"), 1: ("silenced", "blue")},
        ),
        _share().span(16).height(10),
        parts.firing_alerts(f"{{{_THIS}}}").span(8).height(10),
        graph(
            "Corrections and retractions",
            "Since the mission began. A steeper line is a faster rate.",
            {"{{kind}}": _of("revisions_total", by="kind")},
        ),
        graph(
            "Gate waits",
            "The age of the oldest open gate, against the median wait of those that closed.",
            {"oldest open": _of("gate_oldest_open_seconds"), "median wait": _of("gate_median_wait_seconds")},
            unit="s",
        ),
        graph("Open gates", "Reviews and questions that await an answer.", {"open": _of("gates_open")}),
        graph(
            "Concessions and cascades",
            "Since the mission began. A cascade is a run of concessions with nothing coming back.",
            {"concessions": _of("concessions_total"), "cascades": _of("concession_cascades_total")},
        ),
        graph(
            "Memory reversals",
            "Since the mission began. A reversal restores one of a slot's earlier values.",
            {"reversals": _of("memory_reversals_total"), "writes": _of("memory_writes_total")},
        ).override_by_name("writes", [fixed_colour("gray"), setting("custom.axisPlacement", "right")]),
        graph(
            "Posts",
            "Since the mission began. Unread posts are in a language that the classifier cannot read.",
            {"posts": _of("posts_total"), "unread": _of("unread_posts_total")},
        ),
    ):
        board.with_panel(panel)
    return board


def _share() -> timeseries.Panel:
    dashed = setting("custom.lineStyle", {"fill": "dash", "dash": [10, 10]})
    return (
        graph(
            "Correction share",
            "Above the threshold is a warning. It pages once chance no longer explains it.",
            {
                "last 100 posts": _of("correction_share_ratio"),
                "whole mission": _of("correction_cumulative_share_ratio"),
                "threshold (2σ)": _of("correction_threshold_ratio"),
                "baseline": _of("correction_baseline_ratio"),
            },
            unit="percentunit",
        )
        .axis_soft_max(0.4)
        .override_by_name("last 100 posts", [fixed_colour("blue"), setting("custom.fillOpacity", 15)])
        .override_by_name("whole mission", [fixed_colour("gray"), setting("custom.lineWidth", 1)])
        .override_by_name("threshold (2σ)", [fixed_colour("red"), dashed])
        .override_by_name("baseline", [fixed_colour("green"), dashed])
    )
