"""PagerDuty's Events API v2."""

import msgspec

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers.base import Receiver, fit
from spiralwatch.settings import Settings
from spiralwatch.text import excerpt

_SUMMARY_BYTES = 1024
_NAME_BYTES = 255
_DETAIL_BYTES = 16_000  # so that all of them, escaped for JSON, stay under the event's 512 KB


class _Refusal(msgspec.Struct):
    errors: list[str]


class PagerDuty(Receiver):
    name = "pagerduty"
    final_statuses = (400, 413)
    requests_per_second = 1.8  # with the burst, under 120 in any minute

    def __init__(self, settings: Settings) -> None:
        assert settings.pagerduty_routing_key
        self.url = str(settings.pagerduty_url)
        self._routing_key = settings.pagerduty_routing_key.get_secret_value().strip()

    def body(self, notification: Notification) -> bytes:
        event = {"routing_key": self._routing_key, "dedup_key": notification.dedup_key}
        if notification.state == "resolved":
            return msgspec.json.encode(event | {"event_action": "resolve"})
        if notification.acknowledged_at:
            return msgspec.json.encode(event | {"event_action": "acknowledge"})
        return msgspec.json.encode(event | _trigger(notification))

    def reason(self, body: bytes) -> str | None:
        try:
            errors = msgspec.json.decode(body, type=_Refusal).errors
        except ValueError:
            return "the routing key is not valid" if b"invalid routing key" in body.lower() else None
        return excerpt("; ".join(errors).replace(self._routing_key, "the routing key"))


def _trigger(notification: Notification) -> dict[str, object]:
    details = {
        "mission": notification.mission,
        "subject": notification.subject,
        "figure": notification.figure,
        "likely cause": notification.cause,
        "what to do": notification.remedy,
        "detail": notification.detail,
    }
    return {
        "event_action": "trigger",
        "payload": {
            "summary": fit(notification.summary, _SUMMARY_BYTES),
            "source": fit(notification.mission, _NAME_BYTES),
            "severity": notification.severity,
            "timestamp": notification.fired_at,
            "class": notification.name,
            "custom_details": {name: fit(text, _DETAIL_BYTES) for name, text in details.items() if text},
        },
        "client": "spiralwatch",
        "client_url": notification.url,
        "links": [
            {"href": notification.url, "text": "The mission"},
            {"href": notification.runbook_url, "text": "Runbook"},
        ],
    }
