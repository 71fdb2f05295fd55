"""Notifications to deliver, and a delivery loop to do it."""

import contextlib
import time
from datetime import UTC, datetime

import msgspec
from sqlalchemy import func, select

from spiralwatch.alerts.delivery import Delivery
from spiralwatch.alerts.notification import Notification
from spiralwatch.store.tables import outbox
from tests.background import running

NOON = datetime(2026, 7, 27, 12, tzinfo=UTC)


def notification(dedup_key="k", state="firing", **fields):
    usual = {
        "id": 1,
        "name": "GateDark",
        "severity": "critical",
        "subject": "review-1",
        "fired_at": NOON,
        "fired_at_post": 7,
        "resolved_at": NOON.replace(hour=13) if state == "resolved" else None,
        "summary": "GateDark in m: open for 45 minutes.",
        "detail": None,
        "acknowledged_at": None,
        "mission": "m",
        "figure": "open for 45 minutes",
        "cause": None,
        "remedy": "Answer it.",
        "url": "http://localhost:8471/missions/m",
        "runbook_url": "http://localhost:8471/runbook#gatedark",
    }
    return Notification(**usual | fields, dedup_key=dedup_key, state=state)


def enqueue(harness, *notifications, receiver="webhook", age_seconds=0):
    at = time.time() - age_seconds
    row = {"receiver": receiver, "created_at": at, "due_at": at}
    rows = [row | {"dedup_key": n.dedup_key, "body": msgspec.json.encode(n)} for n in notifications]
    with harness.database.write() as connection:
        connection.execute(outbox.insert(), rows)


def rows_left(harness):
    with harness.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(outbox))


def counted(harness, outcome, receiver="webhook"):
    labels = {"receiver": receiver, "outcome": outcome}
    return harness.pipeline.telemetry.registry.get_sample_value("spiralwatch_notifications_total", labels)


@contextlib.contextmanager
def delivering(*harnesses):
    workers = [Delivery(h.database, h.settings, h.pipeline.telemetry) for h in harnesses]
    with running(*(worker.run for worker in workers)):
        yield workers
