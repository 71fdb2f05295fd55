"""The fleet board: which mission needs a person, and whether the monitor can be trusted."""

from grafana_foundation_sdk.builders import dashboard, table

from grafana.boards import parts
from grafana.boards.parts import SERVICE_URL, figure, graph, link, setting

# One worker at a time exports the mission series, and which one changes: hence `max by`, never `sum`.
_COLUMNS = {
    "Status": "spiralwatch_mission_status",
    "Share": "spiralwatch_correction_share_ratio",
    "Threshold": "spiralwatch_correction_threshold_ratio",
    "Oldest gate": "spiralwatch_gate_oldest_open_seconds",
    "Posts": "spiralwatch_posts_total",
}


def fleet_board() -> dashboard.Dashboard:
    board = (
        parts.board("spiralwatch: fleet", parts.FLEET_UID)
        .description("Missions worst first, firing alerts, and the monitor's own health.")
        .link(link("Fleet page", f"{SERVICE_URL}/").target_blank(True))
        .link(link("Runbook", f"{SERVICE_URL}/runbook").target_blank(True))
    )
    for panel in (
        figure(
            "Critical",
            "Missions with a critical alert firing.",
            'max(spiralwatch_missions{status="critical"})',
            alarm=(1, "red"),
        ),
        figure(
            "Warning",
            "Missions whose worst alert is a warning.",
            'max(spiralwatch_missions{status="warning"})',
            alarm=(1, "orange"),
        ),
        figure("Healthy", "Missions with no alert firing.", 'max(spiralwatch_missions{status="healthy"})'),
        figure(
            "Not shown",
            "Missions past the cap on series. The worst are kept; the fleet page lists them all.",
            "max(spiralwatch_missions_omitted)",
            alarm=(1, "blue"),
        ),
        figure(
            "Pages waiting",
            "The age of the oldest notification that the service has yet to deliver.",
            "max(spiralwatch_notifications_oldest_pending_seconds)",
            unit="s",
            alarm=(60, "red"),
        ),
        figure(
            "Monitor",
            "Unless this says watching, an empty board does not mean a healthy fleet.",
            "min(spiralwatch_database_up) == 0"
            " or (max(spiralwatch_kafka_connected) == 0) + 2"
            " or group(spiralwatch_missions)"
            " or vector(3)",
            words={
                0: ("no database", "red"),
                1: ("watching", "green"),
                2: ("no Kafka", "red"),
                3: ("not reporting", "red"),
            },
        ),
        _missions().span(14).height(10),
        parts.firing_alerts().span(10).height(10),
        graph(
            "Correction share, highest ten",
            "Corrections and retractions among each mission's last 100 posts.",
            {
                "{{mission}}": "max by (mission) (spiralwatch_correction_share_ratio) and on (mission)"
                " topk(10, max by (mission) (spiralwatch_correction_share_ratio @ end()))"
            },
            unit="percentunit",
        ).span(14),
        graph(
            "Gate waits, 90th percentile",
            "Of the gates that closed in the hour before, by kind.",
            {
                "{{kind}}": "histogram_quantile(0.9,"
                " sum by (kind, le) (rate(spiralwatch_gate_wait_seconds_bucket[1h])))"
            },
            unit="s",
        ).span(10),
    ):
        board.with_panel(panel)
    board.with_row(dashboard.Row("The monitor"))
    for panel in (
        graph(
            "Events",
            "Stored, and sent again, by source.",
            {
                "{{source}}": "sum by (source) (rate(spiralwatch_events_total[$__rate_interval]))",
                "{{source}}, duplicates": (
                    "sum by (source) (rate(spiralwatch_events_duplicate_total[$__rate_interval]))"
                ),
            },
            unit="cps",
        ),
        graph(
            "Rejected events",
            "In the hour before, by source. The cause is in the HTTP answer or the dead letter.",
            {"{{source}}": "sum by (source) (increase(spiralwatch_events_rejected_total[1h]))"},
        ).decimals(0),
        graph(
            "Kafka lag",
            "Records not yet stored. Empty where Kafka is not configured.",
            {"records": "sum(spiralwatch_kafka_lag_records)"},
        ),
        graph(
            "Undelivered pages",
            "Notifications in the service's outbox, by receiver.",
            {"{{receiver}}": "max by (receiver) (spiralwatch_notifications_pending)"},
        ).span(12),
        graph(
            "Deliveries",
            "In the hour before. A failed one is not tried again.",
            {
                "{{receiver}}, {{outcome}}": (
                    "sum by (receiver, outcome) (increase(spiralwatch_notifications_total[1h]))"
                )
            },
        )
        .decimals(0)
        .span(12),
    ):
        board.with_panel(panel)
    return board


def _missions() -> table.Panel:
    share = [setting("unit", "percentunit"), setting("decimals", 1)]
    values = {f"Value #{letter}": name for letter, name in zip("ABCDE", _COLUMNS, strict=True)}
    return (
        parts.listing(
            "Missions, worst first",
            "Share is corrections and retractions among the last 100 posts, from the 50th post on.",
            [f"max by (mission) ({metric})" for metric in _COLUMNS.values()],
            {"mission": "Mission", **values},
            {"Status": True, "Share": True},
        )
        .override_by_name("Mission", [*parts.MISSION_CELL, setting("custom.minWidth", 220)])
        .override_by_name("Status", parts.coloured_words(parts.STATUS))
        .override_by_name("Share", share)
        .override_by_name("Threshold", share)
        .override_by_name("Oldest gate", [setting("unit", "s")])
        .min_width(90)
    )
