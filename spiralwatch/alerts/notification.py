"""What a receiver is told of an episode, and which receivers there are."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from spiralwatch.alerts.catalog import STATUSES, Severity
from spiralwatch.alerts.episodes import Alert
from spiralwatch.settings import Settings


@dataclass(slots=True)
class Notification(Alert):
    """`summary` is one line that stands alone: the mission, the figure against its limit, and the likely cause."""

    mission: str
    figure: str  # the alert's own summary
    cause: str | None
    remedy: str | None
    url: str
    runbook_url: str
    dedup_key: str  # the same for every notification of one episode


class Route(NamedTuple):
    receiver: str
    lowest_severity: Severity
    takes_acknowledgements: bool = False

    def wants(self, notification: Notification) -> bool:
        return STATUSES.index(notification.severity) >= STATUSES.index(self.lowest_severity)


def routes(settings: Settings) -> list[Route]:
    """The receivers that are configured."""
    candidates = (
        (settings.webhook_url, Route("webhook", settings.webhook_severity)),
        (settings.pagerduty_routing_key, Route("pagerduty", settings.pagerduty_severity, True)),
        (settings.slack_webhook_url, Route("slack", settings.slack_severity)),
        (settings.alertmanager_url, Route("alertmanager", settings.alertmanager_severity)),
    )
    return [route for configured, route in candidates if configured]


def mission_path(mission: str) -> str:
    if mission in (".", ".."):  # a browser folds these out of a path
        return f"/missions/?name={mission}"
    return f"/missions/{quote(mission, safe='')}"
