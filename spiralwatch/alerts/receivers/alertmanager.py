"""Alertmanager's API v2, with the labels and annotations of the alerts that Prometheus forwards."""

from datetime import UTC, datetime, timedelta

import msgspec

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers.base import Receiver
from spiralwatch.outbound import under
from spiralwatch.settings import Settings

# Alertmanager resolves an alert that is not repeated. A restart of the service must not look like that.
_FIRES_FOR = timedelta(minutes=30)


class Alertmanager(Receiver):
    name = "alertmanager"
    final_statuses = (400, 422)
    repeat_seconds = 20
    repeat_resolve_for_seconds = 300

    def __init__(self, settings: Settings) -> None:
        assert settings.alertmanager_url
        self.url = under(settings.alertmanager_url.get_secret_value(), "/api/v2/alerts")

    def body(self, notification: Notification) -> bytes:
        labels = {
            "alertname": notification.name,
            "mission": notification.mission,
            "severity": notification.severity,
            # The labels are the identity. The subject would not do: it can recur, and change within an episode.
            "episode": notification.dedup_key,
        }
        annotations = {
            "summary": notification.summary,
            "subject": notification.subject,
            "description": notification.remedy,
            "detail": notification.detail,
            "url": notification.url,
            "runbook_url": notification.runbook_url,
        }
        alert = {
            "labels": labels,
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": notification.fired_at,
            "endsAt": notification.resolved_at or datetime.now(UTC) + _FIRES_FOR,
            "generatorURL": notification.url,
        }
        return msgspec.json.encode([alert])
