import time

import pytest

from spiralwatch.alerts import delivery
from spiralwatch.alerts.receivers import alertmanager as api
from spiralwatch.store.tables import outbox
from tests.alerts.paging import counted, delivering, rows_left
from tests.services.alertmanager import Alertmanager
from tests.services.util import wait_until
from tests.support import HOUR, Harness, event, gate, posts, write


@pytest.fixture(autouse=True)
def quick_repeats(monkeypatch):
    monkeypatch.setattr(api.Alertmanager, "repeat_seconds", 0.1)
    monkeypatch.setattr(api.Alertmanager, "repeat_resolve_for_seconds", 1)
    monkeypatch.setattr(delivery, "POLL_SECONDS", 0.03)
    monkeypatch.setattr(delivery, "FIRST_RETRY_SECONDS", 0.02)


def watching(url, **settings):
    harness = Harness(webhook_url=None, alertmanager_url=url, **settings)
    harness.now = time.time() - HOUR
    return harness


def test_two_flipping_slots_are_two_alerts_that_outlive_a_restart_and_resolve_apart(receiver):
    route = {"receiver": "page", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
    config = {"route": route, "receivers": [{"name": "page", "webhook_configs": [{"url": receiver.url}]}]}
    mission = 'a/b "<!channel>" 語'

    def subjects():
        return sorted(alert["annotations"]["subject"] for alert in alertmanager.alerts())

    with Alertmanager(config) as alertmanager, watching(alertmanager.url) as harness, delivering(harness):
        harness.now = time.time() - 60
        for slot in ("one", "two"):
            harness.send([write(f"agent-{n % 2}", f"claim {n % 2}", slot, mission=mission) for n in range(8)])
        wait_until(lambda: subjects() == ["one", "two"])
        page = wait_until(receiver.bodies)[0]["alerts"][0]
        assert (
            page["labels"].items()
            >= {"alertname": "ReversalSpiral", "mission": mission, "severity": "critical"}.items()
        )
        assert page["annotations"].keys() >= {"summary", "description", "url", "runbook_url"}

        alertmanager.stop()
        alertmanager.start()
        wait_until(lambda: subjects() == ["one", "two"])

        harness.send(event("slot", slot="one", state="exempted", mission=mission))
        wait_until(lambda: subjects() == ["two"] and rows_left(harness) == 1)
        assert counted(harness, "sent", "alertmanager") == 3


def test_firing_is_repeated_until_its_resolve_which_is_repeated_for_a_while(database_url, receiver):
    with watching(receiver.url, database=database_url) as harness, delivering(harness):
        harness.send(posts(120, 0.5))
        wait_until(lambda: len(receiver.requests) >= 3)
        assert 'notifications_pending{receiver="alertmanager"} 0.0' in harness.http.get("/metrics").text
        harness.send(posts(400, 0))
        wait_until(lambda: not rows_left(harness))
    alerts = [alert for (alert,) in receiver.bodies()]
    is_resolved = [alert["annotations"]["summary"].startswith("Resolved") for alert in alerts]
    assert is_resolved == sorted(is_resolved)
    assert sum(is_resolved) >= 2
    assert all(alert["labels"] == alerts[0]["labels"] for alert in alerts)


def test_labels_stay_when_an_episode_passes_to_another_gate(receiver):
    with watching(receiver.url) as harness:
        harness.send(gate("opened", "one"), gate("opened", "two"))
        harness.wait(50 * 60)
        harness.send(gate("closed", "one"), gate("closed", "two"))
        with delivering(harness):
            wait_until(lambda: counted(harness, "sent", "alertmanager") == 2)
    (fired,), *_, (resolved,) = receiver.bodies()
    assert (fired["annotations"]["subject"], resolved["annotations"]["subject"]) == ("one", "two")
    assert fired["labels"] == resolved["labels"]


def test_next_episode_has_labels_of_its_own(receiver):
    with watching(receiver.url) as harness:
        for events in (posts(120, 0.5), posts(400, 0), posts(120, 0.5)):
            harness.send(events)
        with delivering(harness):
            wait_until(lambda: counted(harness, "sent", "alertmanager") == 3)
    assert len({str(alert["labels"]) for (alert,) in receiver.bodies()}) == 2


def test_alert_whose_resolve_was_never_queued_is_not_repeated_for_ever(receiver):
    with watching(receiver.url) as harness:
        harness.send(posts(120, 0.5))
        harness.send(posts(400, 0))
        with harness.database.write() as connection:
            assert connection.execute(outbox.delete().where(outbox.c.id == 2)).rowcount
        with delivering(harness):
            wait_until(lambda: not rows_left(harness))
    assert len(receiver.requests) == 1
