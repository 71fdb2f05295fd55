"""Workers die, come, go and freeze."""

import contextlib
import signal
import time

from spiralwatch.store.tables import dead_letters
from tests.resilience.drill import ROUNDS
from tests.resilience.rig import metric, wait_until_ready
from tests.services.util import wait_until


@contextlib.contextmanager
def frozen(worker):
    worker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        worker.process.send_signal(signal.SIGCONT)


def test_a_killed_worker_carries_on_where_it_stopped(either):
    worker = either.start()
    for _ in ROUNDS:
        worker.stop(signal.SIGKILL)
        worker.start()
        either.carry_on()
    either.check()


def test_workers_join_leave_and_are_killed(either):
    either.start()
    for _ in ROUNDS:
        either.add_workers(2)
        either.carry_on()
        (exporter,) = wait_until(either.exporters)
        exporter.stop(signal.SIGKILL)
        either.remove_worker(exporter)
        either.carry_on()
        assert len(wait_until(either.exporters)) == 1
        either.remove_worker(either.workers[0])
    either.add_workers(1)
    either.check()


def test_a_frozen_worker_is_replaced_and_does_no_harm_when_it_wakes(cluster):
    cluster.start(workers=2)
    for _ in ROUNDS:
        (sleeper,) = wait_until(cluster.exporters)
        (other,) = set(cluster.workers) - {sleeper}
        with frozen(sleeper):
            cluster.carry_on()  # which takes the sleeper's partitions
            wait_until(lambda other=other: cluster.exporters([other]))
        assert cluster.exporters() == [other]
        wait_until_ready(sleeper)
        stored = metric(sleeper, "events_total", source="kafka")
        wait_until(lambda w=sleeper, before=stored: metric(w, "events_total", source="kafka") > before + 200)
    cluster.check()


def test_requests_that_a_frozen_service_answers_late_are_counted_once(embedded):
    worker = embedded.start()
    for _ in ROUNDS:
        with frozen(worker):
            time.sleep(3)  # the sender gives up and sends again, and both requests are served
        embedded.carry_on()
    embedded.check()


def test_replaying_the_topic_from_its_start_changes_nothing(cluster):
    worker, topic = cluster.start(), cluster.topic
    for _ in ROUNDS:
        cluster.carry_on()
        worker.stop()
        stored = topic.committed()
        topic.group = worker.settings["kafka_group"] = f"{topic.group}-again"
        repeats = stored - cluster.count(dead_letters)
        worker.start()
        wait_until(
            lambda least=repeats: metric(worker, "events_duplicate_total", source="kafka") >= least, 90
        )
    cluster.check()
