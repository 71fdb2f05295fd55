"""The broker, the database and the pager go away and come back."""

import time

from tests.resilience.drill import ROUNDS
from tests.resilience.rig import Topic, is_ready, metric, wait_for_posts, wait_until_ready
from tests.services.util import wait_until
from tests.support import gate, posts


def test_the_broker_stops_and_starts(cluster, kafka, stopped):
    worker = cluster.start(workers=2)
    for _ in ROUNDS:
        with stopped(kafka):
            wait_until(lambda: not any(map(is_ready, cluster.workers)), 20)
            assert metric(worker, "kafka_connected") == 0
            assert metric(worker, "kafka_lag_records") is None  # nobody knows
            assert metric(worker, "database_up") == 1
            assert worker.health("mission 1")["posts"]
        cluster.carry_on()
        wait_until(lambda: metric(worker, "kafka_connected") == 1)
    cluster.check()


def test_the_service_starts_and_stops_without_its_broker(kafka, serve, stopped):
    with Topic(kafka) as topic:
        topic.send(posts(5, 0))
        with stopped(kafka):
            server = serve(**topic.settings)
            assert server.send(posts(2, 0))["accepted"] == 2
            assert server.http.get("/readyz").json()["detail"] == "not connected to Kafka"
            assert metric(server, "kafka_connected") == 0
            server.stop()
            server.start()
        wait_for_posts(wait_until_ready(server), 7)
        assert "no connection to Kafka" in server.log()
        assert "Traceback" not in server.log()
        assert len(server.log().splitlines()) < 12


def test_the_database_stops_and_starts(cluster, postgres, stopped):
    worker = cluster.start(workers=2)
    for _ in ROUNDS:
        with stopped(postgres):
            wait_until(lambda: metric(worker, "database_up") == 0)
            cluster.let_more_be_sent(1)  # the batch that was on its way
            sent_before = len(cluster.load.acknowledged)
            cluster.let_more_be_sent(1500)
            assert not any(map(is_ready, cluster.workers))
            assert worker.http.post("/v1/events", json=posts(1, 0)).status_code == 503
            wait_until(lambda: sum(metric(w, "kafka_lag_records") or 0 for w in cluster.workers) >= 1500)
            assert cluster.topic.committed() <= sent_before
            assert not cluster.exporters()
        cluster.carry_on()
    cluster.check()


def test_a_gate_that_closed_while_the_database_was_away_does_not_page(
    kafka, postgres, serve, receiver, stopped
):
    with Topic(kafka) as topic:
        settings = {
            "database": postgres.new_database(),
            "gate_dark_minutes": 4 / 60,
            "webhook_url": receiver.url,
        }
        server = wait_until_ready(serve(**settings, **topic.settings))
        topic.send([gate("opened", mission=name) for name in ("closed", "dark")])
        wait_until(lambda: server.health("closed") and server.health("dark"))
        with stopped(postgres):
            topic.send([*posts(5000, 0, mission="closed"), gate("closed", mission="closed")])
            time.sleep(4)
        wait_for_posts(server, 5000, "closed")
        wait_until(lambda: any(page["mission"] == "dark" for page in receiver.bodies()))
    assert [page["mission"] for page in receiver.bodies()] == ["dark"]


def test_the_pager_stops_and_starts(either, stopped):
    worker = either.start()
    for _ in ROUNDS:
        with stopped(either.pager):
            retried = metric(worker, "notifications_total", outcome="retried")
            wait_until(
                lambda before=retried: metric(worker, "notifications_total", outcome="retried") > before
            )
            assert metric(worker, "notifications_pending") > 0
            assert is_ready(worker)
        either.carry_on()
    either.check()
    wait_until(lambda: metric(worker, "notifications_pending") == 0)
