"""A Slack incoming webhook."""

import html
import re

import msgspec

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers.base import Receiver, fit
from spiralwatch.settings import Settings

_SECTION_CHARS = 3000
_ERROR_CODE = re.compile(rb"[a-z]+(_[a-z]+){1,6}")


class Slack(Receiver):
    name = "slack"
    final_statuses = (400, 403, 404, 410)
    requests_per_second = 1
    burst = 1

    def __init__(self, settings: Settings) -> None:
        assert settings.slack_webhook_url
        self.url = str(settings.slack_webhook_url.get_secret_value())

    def body(self, notification: Notification) -> bytes:
        is_firing = notification.state == "firing"
        title = (
            f"{notification.severity if is_firing else 'resolved'}".capitalize() + f": {notification.name}"
        )
        paragraphs: list[str | None] = [notification.summary]
        links = {"Open the mission": notification.url}
        if is_firing:
            paragraphs += [notification.remedy, notification.detail]
            links["Runbook"] = notification.runbook_url
        blocks = [
            {"type": "header", "text": _plain(title)},
            *({"type": "section", "text": _plain(text)} for text in paragraphs if text),
            *_links(links),
        ]
        # `text` is what a phone's notification shows.
        message = {"text": _plain(notification.summary)["text"], "blocks": blocks, "parse": "none"}
        return msgspec.json.encode(message | dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False))

    def reason(self, body: bytes) -> str | None:
        return body.decode() if _ERROR_CODE.fullmatch(body) else None


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _size(text: str) -> int:
    return len(_escape(text).encode("utf-16-le")) // 2


def _plain(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": _escape(fit(text, _SECTION_CHARS, _size)), "emoji": False}


def _links(urls: dict[str, str]) -> list[dict[str, object]]:
    links = (f"<{_escape(url)}|{label}>" for label, url in urls.items())
    # A link that is too long would cost the whole message.
    elements = [
        {"type": "mrkdwn", "text": link, "verbatim": True} for link in links if len(link) <= _SECTION_CHARS
    ]
    return [{"type": "context", "elements": elements}] if elements else []
