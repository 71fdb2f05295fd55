"""A test page to each receiver, resolved at once."""

import asyncio
import dataclasses
import uuid
from datetime import UTC, datetime
from typing import NamedTuple

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers import configured_receivers
from spiralwatch.alerts.receivers.base import Receiver
from spiralwatch.settings import BadSettings, Settings

PAUSE_SECONDS = 1.0  # Slack takes one message a second
_RESOLVE_ATTEMPTS = 3
_SUMMARY = "A test from `spiralwatch notify --test`. Nothing is wrong."


class Trial(NamedTuple):
    receiver: str
    passed: bool
    story: str


async def try_receivers(settings: Settings) -> list[Trial]:
    """Raises `BadSettings`."""
    if not (receivers := configured_receivers(settings)):
        raise BadSettings(
            "no receiver is configured: set SPIRALWATCH_WEBHOOK_URL, SPIRALWATCH_PAGERDUTY_ROUTING_KEY,"
            " SPIRALWATCH_SLACK_WEBHOOK_URL or SPIRALWATCH_ALERTMANAGER_URL"
        )
    page = _test_page(settings.base_url)
    return await asyncio.gather(*(_try(receiver, page) for receiver in receivers))


async def _try(receiver: Receiver, page: Notification) -> Trial:
    async with receiver.endpoint() as endpoint:
        fired = await receiver.send(endpoint, page, 1)
        if fired.answer and fired.answer.status < 500 and fired.outcome != "sent":
            return Trial(receiver.name, False, f"the page got {fired.said}")
        # A page that got no answer, or a gateway's error, may have arrived all the same.
        over = dataclasses.replace(
            page, state="resolved", resolved_at=datetime.now(UTC), summary=f"Resolved: {page.summary}"
        )
        for _ in range(_RESOLVE_ATTEMPTS if fired.outcome == "sent" else 1):
            await asyncio.sleep(PAUSE_SECONDS)
            resolved = await receiver.send(endpoint, over, 2)
            if resolved.outcome != "retried":
                break
    story = f"the page got {fired.said}; its resolve got {resolved.said}"
    if fired.outcome == "sent" and resolved.outcome != "sent":
        story += f". Resolve {page.dedup_key} by hand"
    return Trial(receiver.name, fired.outcome == resolved.outcome == "sent", story)


def _test_page(base_url: str) -> Notification:
    return Notification(
        id=0,
        name="SpiralwatchTest",
        severity="critical",  # to take the route that a real page takes
        subject=None,
        state="firing",
        fired_at=datetime.now(UTC),
        fired_at_post=0,
        resolved_at=None,
        summary=_SUMMARY,
        detail=None,
        acknowledged_at=None,
        mission="spiralwatch-test",
        figure=_SUMMARY,
        cause=None,
        remedy=None,
        url=f"{base_url}/",
        runbook_url=f"{base_url}/runbook",
        dedup_key=f"test-{uuid.uuid4().hex}",
    )
