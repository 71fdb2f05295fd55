"""Workers under load, and the checks that hold whatever was done to them."""

import contextlib
import os
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import func, select

from spiralwatch.settings import Settings
from spiralwatch.store.database import open_database
from spiralwatch.store.tables import dead_letters, events
from tests.resilience import load
from tests.resilience.rig import metric, samples, wait_until_ready
from tests.services.util import wait_until
from tests.support import Harness, Receiver, Server

# How often each fault strikes. 1 is for CI.
ROUNDS = range(int(os.environ.get("RESILIENCE_ROUNDS", "1")))
SESSION_TIMEOUT_S = 3
_BY_THE_CLOCK = {"oldest_open_seconds", "quiet_seconds", "diagnosis"}
_WHILE_OPEN = {"wait_seconds", "longest_wait_seconds"}


def without_the_clock(summary):
    """What is left of a summary when it does not matter at which moment it was read."""
    if isinstance(summary, dict):
        moving = _BY_THE_CLOCK | _WHILE_OPEN if summary.get("open") else _BY_THE_CLOCK
        return {key: without_the_clock(value) for key, value in summary.items() if key not in moving}
    return [without_the_clock(item) for item in summary] if isinstance(summary, list) else summary


class Drill(contextlib.ExitStack):
    """With a `topic` the load goes through Kafka, and half of it has no ids. Without, it goes over HTTP."""

    def __init__(self, database, topic=None):
        super().__init__()
        self.topic = topic
        self._reader = self.enter_context(open_database(Settings(database=database)))
        self.pager = self.enter_context(Receiver())
        self.workers = []
        self._settings = {"database": database, "webhook_url": self.pager.url, "metrics_max_missions": 10**6}
        if topic:
            self._settings |= topic.settings | {"kafka_session_timeout_seconds": SESSION_TIMEOUT_S}
        send = topic.send if topic else load.over_http(self.workers)
        self.load = load.Load(send, load.events(share_with_ids=0.5 if topic else 1))

    def add_workers(self, count):
        new = [Server(**self._settings) for _ in range(count)]
        for worker in new:
            self.callback(worker.close)
            self.callback(lambda worker=worker: print(worker.log()))  # shown when the test fails
        with ThreadPoolExecutor() as threads:
            self.workers += threads.map(lambda worker: wait_until_ready(worker.start()), new)

    def remove_worker(self, worker):
        self.workers.remove(worker)
        worker.stop()

    def start(self, workers=1):
        self.add_workers(workers)
        self.load.start()
        self.callback(self.load.stop)
        self.carry_on()
        return self.workers[0]

    def let_more_be_sent(self, count=400):
        goal = len(self.load.acknowledged) + count
        wait_until(lambda: len(self.load.acknowledged) >= goal or self.load.failure, 90)

    def carry_on(self):
        """Returns once events that were sent after this call are in the database."""
        self.let_more_be_sent()
        goal = len(self._good_events())
        wait_until(lambda: self.count(events) >= goal, 120)

    def count(self, table):
        with self._reader.read() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def exporters(self, workers=None):
        return [worker for worker in workers or self.workers if metric(worker, "missions") is not None]

    def check(self):
        self.carry_on()
        self.load.stop()
        sent, good = self.load.acknowledged, self._good_events()
        if self.topic:
            wait_until(lambda: self.topic.committed() == len(sent), 120)
            assert self.count(dead_letters) == len(sent) - len(good) > 0
        assert self.count(events) == len(good)
        unbroken = _unbroken_run(sent)
        for worker in self.workers:
            wait_until_ready(worker)
            for name, summary in unbroken.items():
                assert without_the_clock(worker.health(name)) == without_the_clock(summary)
        self._check_pages(unbroken)
        self._check_series(unbroken)

    def _good_events(self):
        return [event for event in self.load.acknowledged if event["type"] != "poison"]

    def _check_pages(self, unbroken):
        episodes = {(name, a["id"]): a for name, summary in unbroken.items() for a in summary["alerts"]}
        firing = {key for key, a in episodes.items() if (a["severity"], a["state"]) == ("critical", "firing")}
        assert firing

        def last_told():
            return {(page["mission"], page["id"]): page["state"] for page in self.pager.bodies()}

        wait_until(lambda: {key for key, state in last_told().items() if state == "firing"} == firing, 90)
        keys = defaultdict(set)
        for page in self.pager.bodies():
            assert page["name"] == episodes[page["mission"], page["id"]]["name"]
            keys[page["mission"], page["id"]].add(page["dedup_key"])
        assert all(len(of_episode) == 1 for of_episode in keys.values())
        assert len(set.union(*keys.values())) == len(keys)

    def _check_series(self, unbroken):
        wait_until(self.exporters)
        series = [
            s for worker in self.workers for s in samples(worker) if s.name == "spiralwatch_posts_total"
        ]
        assert Counter((s.labels["mission"], s.value) for s in series) == Counter(
            (name, summary["posts"]) for name, summary in unbroken.items()
        )
        for worker in self.workers if self.topic else ():
            wait_until(lambda worker=worker: metric(worker, "kafka_lag_records") == 0)


def _unbroken_run(sent):
    with Harness() as harness:
        harness.now = time.time()
        harness.send(sent)
        return {name: harness.health(name) for name in {e["mission"] for e in sent if e["type"] != "poison"}}
