import itertools
import logging
import signal
import threading
import time
from collections import Counter

import pytest
from sqlalchemy import select

from spiralwatch.alerts import delivery
from spiralwatch.alerts.receivers import base
from spiralwatch.store.database import Unavailable
from spiralwatch.store.tables import outbox
from tests.alerts.paging import counted, delivering, enqueue, notification, rows_left
from tests.services.util import free_port, wait_until
from tests.support import DAY, Harness, Receiver, posts

OK = 200, {}, b""


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(delivery, "POLL_SECONDS", 0.03)


@pytest.fixture
def harness(receiver):
    with Harness(webhook_url=receiver.url) as made:
        yield made


@pytest.fixture
def release():
    """What a hanging receiver waits for."""
    released = threading.Event()
    yield released
    released.set()


def hanging(release):
    return lambda request: release.wait(60) and OK


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining, OK)


def told(receiver):
    return [(body["dedup_key"], body["state"]) for body in receiver.bodies()]


def rows(harness):
    with harness.database.read() as connection:
        return connection.execute(select(outbox)).all()


def test_spiral_reaches_the_webhook_when_woken_and_resolves_under_its_key(harness, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "POLL_SECONDS", 600)
    enqueue(harness, notification("first"))
    with delivering(harness) as (worker,):
        wait_until(lambda: not rows_left(harness))
        harness.pipeline.on_notification.append(worker.wake)
        harness.send(posts(120, 0.5))
        wait_until(lambda: len(receiver.requests) == 2)
        harness.send(posts(400, 0))
        wait_until(lambda: not rows_left(harness))
    _, fired, resolved = receiver.bodies()
    assert (fired["name"], fired["state"], resolved["state"]) == ("CorrectionSpiral", "firing", "resolved")
    assert fired["dedup_key"] == resolved["dedup_key"]
    assert counted(harness, "sent") == 3


def test_retries_keep_their_id_and_the_resolve_waits_behind_them(harness, receiver):
    receiver.answer = in_turn((500, {}, b""), (404, {}, b""), (400, {}, b""))
    enqueue(harness, notification(), notification(state="resolved"))
    with delivering(harness):
        wait_until(lambda: not rows_left(harness))
    assert told(receiver) == [("k", "firing")] * 4 + [("k", "resolved")]
    assert list(Counter(request.headers["webhook-id"] for request in receiver.requests).values()) == [4, 1]
    assert (counted(harness, "retried"), counted(harness, "sent")) == (3, 2)


def test_stuck_episode_blocks_no_other_and_stays_until_sent(harness, receiver, release):
    receiver.answer = lambda request: hanging(release)(request) if request.json()["dedup_key"] == "k" else OK
    enqueue(harness, notification(), notification(state="resolved"))
    with delivering(harness):
        wait_until(lambda: receiver.requests)
        enqueue(harness, notification("other"))
        wait_until(lambda: len(receiver.requests) == 2 and rows_left(harness) == 2)
        assert told(receiver) == [("k", "firing"), ("other", "firing")]
        release.set()
        wait_until(lambda: not rows_left(harness))


def test_dead_receiver_delays_no_other(receiver, release, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 600)
    with (
        Receiver(hanging(release)) as dead,
        Harness(webhook_url=dead.url, slack_webhook_url=receiver.url) as harness,
        delivering(harness),
    ):
        enqueue(harness, *(notification(str(n)) for n in range(40)))
        wait_until(lambda: len(dead.requests) == 40)
        enqueue(harness, notification(), receiver="slack")
        wait_until(lambda: counted(harness, "sent", "slack") == 1)
        assert counted(harness, "sent") == counted(harness, "retried") == 0


def test_hundreds_of_rows_do_not_queue_behind_each_others_timeouts(harness, receiver, release, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 600)
    monkeypatch.setattr(delivery, "CLAIM_SECONDS", 600)
    receiver.answer = hanging(release)
    enqueue(harness, *(notification(str(n)) for n in range(200)))
    with delivering(harness):
        wait_until(lambda: len(set(told(receiver))) == 200, 60)
    assert rows_left(harness) == 200


def test_hanging_receiver_is_given_up_on_and_tried_again(harness, receiver, release, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.1)
    receiver.answer = hanging(release)
    enqueue(harness, notification())
    with delivering(harness):
        wait_until(lambda: len(receiver.requests) >= 3)
    assert rows_left(harness) == 1


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "86400"}, {"Retry-After": "9" * 400}])
def test_next_attempt_is_due_within_30_seconds_however_many_failed(harness, receiver, headers):
    receiver.answer = lambda request: (503, headers, b"")
    enqueue(harness, *(notification(str(n)) for n in range(5)))
    with harness.database.write() as connection:
        connection.execute(outbox.update().values(attempts=100_000))
    with delivering(harness):
        wait_until(lambda: counted(harness, "retried") == 5)
    asked_at = {request.json()["dedup_key"]: request.at for request in receiver.requests}
    gaps = [row.due_at - asked_at[row.dedup_key] for row in rows(harness)]
    assert len(set(gaps)) == 5
    assert all(10 < gap <= delivery.LONGEST_GAP_SECONDS < 30 for gap in gaps)


def test_429_holds_back_every_row_for_its_retry_after(harness, receiver):
    receiver.answer = in_turn((429, {"Retry-After": "1"}, b""))
    enqueue(harness, notification())
    with delivering(harness):
        wait_until(lambda: counted(harness, "retried"))
        enqueue(harness, notification("other"))
        wait_until(lambda: not rows_left(harness))
    refused, *later = receiver.requests
    assert len(later) == 2
    assert all(request.at - refused.at >= 0.99 for request in later)


def test_slack_is_sent_one_message_a_second(receiver):
    with Harness(slack_webhook_url=receiver.url) as harness:
        enqueue(harness, *map(notification, "abc"), receiver="slack")
        started_at = time.time()
        with delivering(harness):
            wait_until(lambda: not rows_left(harness))
    assert [request.at - started_at >= n for n, request in enumerate(receiver.requests)] == [True] * 3


def test_final_error_drops_one_notification_and_not_the_next(harness, receiver):
    receiver.answer = in_turn((410, {}, b""))
    enqueue(harness, notification(), notification(state="resolved"))
    with delivering(harness):
        wait_until(lambda: not rows_left(harness))
    assert told(receiver) == [("k", "firing"), ("k", "resolved")]
    assert (counted(harness, "failed"), counted(harness, "sent")) == (1, 1)


def test_workers_share_the_rows_and_keep_each_episodes_order(database_url, receiver):
    settings = {"database": database_url, "webhook_url": receiver.url}
    with Harness(**settings) as one, Harness(**settings) as two, delivering(one, two):
        expected = list(itertools.product(map(str, range(30)), ("firing", "resolved")))
        enqueue(one, *itertools.starmap(notification, expected))
        wait_until(lambda: not rows_left(one))
    assert sorted(told(receiver), key=lambda pair: int(pair[0])) == expected


def test_claim_lasts_as_long_as_its_request(tmp_path, receiver, release, monkeypatch):
    monkeypatch.setattr(delivery, "CLAIM_SECONDS", 1.5)
    receiver.answer = hanging(release)
    settings = {"database": f"sqlite:///{tmp_path}/db", "webhook_url": receiver.url}
    with Harness(**settings) as one, Harness(**settings) as two, delivering(one, two):
        enqueue(one, notification())
        first = wait_until(lambda: receiver.requests)[0]
        wait_until(lambda: rows(one)[0].due_at > first.at + 3.2)
        assert len(receiver.requests) == 1


def test_page_of_a_killed_worker_is_sent_after_a_restart(serve, receiver, release):
    receiver.answer = hanging(release)
    server = serve(webhook_url=receiver.url)
    server.send(posts(120, 0.5))
    wait_until(lambda: receiver.requests)
    server.stop(signal.SIGKILL)
    release.set()
    server.start()
    wait_until(lambda: len(receiver.requests) == 2)
    first, again = receiver.requests
    assert (again.body, again.headers["webhook-id"]) == (first.body, first.headers["webhook-id"])


def test_page_sent_while_the_database_is_away_is_not_sent_again(harness, receiver, release, monkeypatch):
    receiver.answer, refusals = hanging(release), []

    def away():
        refusals.append(counted(harness, "sent"))
        raise Unavailable("disk full")

    enqueue(harness, notification())
    with delivering(harness):
        wait_until(lambda: receiver.requests)
        with monkeypatch.context() as patch:
            patch.setattr(harness.database, "write", away)
            release.set()
            wait_until(lambda: refusals.count(1) >= 2)
        wait_until(lambda: not rows_left(harness))
    assert len(receiver.requests) == 1


def test_rows_of_a_removed_receiver_go_once_no_worker_has_tried_them_for_a_day(harness):
    enqueue(harness, notification("old"), receiver="slack", age_seconds=2 * DAY)
    enqueue(harness, notification("new"), receiver="slack")
    with delivering(harness):
        wait_until(lambda: rows_left(harness) == 1)
    assert rows(harness)[0].dedup_key == "new"


def test_no_address_or_key_reaches_the_log(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answer = lambda request: (404, {}, b"Cannot POST " + request.path.encode() + request.body)
    settings = {
        "webhook_url": f"http://me:hunter2@127.0.0.1:{free_port()}/hunter2",
        "slack_webhook_url": f"{receiver.url}/services/hunter2",
        "alertmanager_url": f"{receiver.url}/?key=hunter2".replace("http:", "https:"),
        "pagerduty_routing_key": "hunter2",
        "pagerduty_url": receiver.url,
    }
    names = ("webhook", "slack", "alertmanager", "pagerduty")
    with Harness(**settings) as harness, delivering(harness):
        for name in names:
            enqueue(harness, notification(), receiver=name)
        wait_until(lambda: all(f"{name}: " in caplog.text for name in names))
    assert "hunter2" not in caplog.text
