"""10,000 live missions, with text to classify at 80 posts a second: pages, reads, memory and a restart."""

import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.speed import measure, traffic
from benchmarks.speed.measure import Row, in_ms
from spiralwatch.detectors.tally import LEAST_POSTS
from spiralwatch.kafka_config import PARTITIONS
from tests.resilience.rig import Topic, wait_until_ready
from tests.services.util import wait_until
from tests.support import Receiver, gate

MISSIONS = 10_000
POSTS_EACH = 30
POSTS_A_SECOND = 80
SECONDS = 25
BACKLOG_POSTS = 1500
BURSTS, BURST_EVENTS = 10, 5000
_PAGE_EVERY = 8  # posts
_DARK_SECONDS = 2


def _seed(server, rng, names, primed):
    """The primed missions are one post short of a spiral."""

    def posts(name, count, **fields):
        return (traffic.post(rng, name, f"p{n}", chars=100) | fields for n in range(count))

    healthy = (post for name in names for post in posts(name, POSTS_EACH))
    tipping = (post for name in primed for post in posts(name, LEAST_POSTS - 1, kind="correction"))
    for batch in traffic.batches(itertools.chain(healthy, tipping), 5000):
        measure.post_body(server.http, traffic.encode(batch))


@contextlib.contextmanager
def _reading(server, names):
    """Summaries, the fleet's list and scrapes, each from a thread of its own. Gives their times."""
    done, rng = threading.Event(), random.Random(3)
    paths = {
        "summary": (0.04, lambda: f"/v1/missions/{rng.choice(names)}/health"),
        "list": (1, lambda: "/v1/missions"),
        "metrics": (15, lambda: "/metrics"),  # as often as deploy/ has Prometheus scrape
    }
    times = {name: [] for name in paths}

    def read(name):
        pause, path = paths[name]
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http:
            http.get("/healthz")
            while True:
                times[name].append(measure.seconds(lambda: http.get(path()).raise_for_status()))
                if done.wait(pause):
                    return

    with ThreadPoolExecutor(len(paths)) as threads:
        readers = [threads.submit(read, name) for name in paths]
        try:
            yield times
        finally:
            done.set()
        for reader in readers:
            reader.result()


def _live_load(send, rng, names, primed):
    """Each post goes at its time, however slow the one before. Returns when each tipping post was due."""
    missions = [name for tipping in primed for name in (*rng.choices(names, k=_PAGE_EVERY - 1), tipping)]
    posts = [traffic.post(rng, name, f"{rng.getrandbits(64):x}", declared=False) for name in missions]
    began, due_at, sending = time.time(), {}, []
    with ThreadPoolExecutor(32) as threads:
        for n, post in enumerate(posts):
            due_at[post["mission"]] = due = began + n / POSTS_A_SECOND
            time.sleep(max(0, due - time.time()))
            sending.append(threads.submit(send, post))
    for sent in sending:
        sent.result()
    return {name: due_at[name] for name in primed}


def _delays(pager, due_at):
    def paged_at():
        return {request.json()["mission"]: request.at for request in reversed(pager.requests)}

    wait_until(lambda: due_at.keys() <= paged_at().keys(), 300)
    paged = paged_at()
    return [paged[name] - due for name, due in due_at.items()]


def _after_bursts(topic, pager, rng, names, primed):
    """Each burst falls on one partition, and leaves the others idle."""
    delays = []
    for name in primed:
        busy = rng.choice(names)
        topic.send([traffic.post(rng, busy, f"{name} {n}") for n in range(BURST_EVENTS)])
        due_at = {name: time.time()}
        topic.send([traffic.post(rng, name, "last", declared=False)])
        delays += _delays(pager, due_at)
    return Row(f"event to page, right behind a burst of {BURST_EVENTS:,}", in_ms(delays), "under 1 s")


def _under_a_backlog(server, pager, rng, names, count):
    posts = [traffic.post(rng, rng.choice(names), f"backlog {n}", declared=False) for n in range(count)]
    bodies, due_at = [traffic.encode(batch) for batch in traffic.batches(posts, 100)], {}
    with _reading(server, names) as times, ThreadPoolExecutor(4) as threads:
        began = time.time()
        sending = [threads.submit(measure.post_body, server.http, body) for body in bodies]
        while not all(sent.done() for sent in sending):
            opened = gate("opened", mission=f"gated-{len(due_at)}", ts=time.time())
            due_at[opened["mission"]] = opened["ts"] + _DARK_SECONDS
            server.send([opened])
            time.sleep(0.2)
        per_second = count / (time.time() - began)
    for sent in sending:
        sent.result()
    yield Row("a backlog of text to classify", f"{per_second:,.0f} posts a second")
    yield Row("  health summary meanwhile", in_ms(times["summary"]), "not starved")
    yield Row("  a gate's limit to its page, meanwhile", in_ms(_delays(pager, due_at)), "not starved")


def fleet(run):
    rng, pages = random.Random(2), run.scaled(SECONDS * POSTS_A_SECOND // _PAGE_EVERY)
    names = [f"mission-{n}" for n in range(run.scaled(MISSIONS))]
    primed = {way: [f"{way}-{n}" for n in range(pages)] for way in ("Kafka", "HTTP")}
    primed["burst"] = [f"burst-{n}" for n in range(BURSTS)]
    with contextlib.ExitStack() as stack:
        pager, topic = stack.enter_context(Receiver()), stack.enter_context(Topic(run.kafka, PARTITIONS))
        settings = topic.settings | {"webhook_url": pager.url, "gate_dark_minutes": _DARK_SECONDS / 60}
        server, producer = stack.enter_context(measure.service(**settings)), topic.producer()
        _seed(server, rng, names, itertools.chain(*primed.values()))
        server.send([traffic.post(rng, names[0], "warm up", declared=False)])
        wait_until_ready(server)
        senders = {
            "Kafka": lambda post: producer.send(
                topic.name, traffic.encode(post), key=post["mission"].encode()
            ),
            "HTTP": lambda post: measure.post_body(server.http, traffic.encode(post)),
        }
        for way, send in senders.items():
            with _reading(server, names) as times:
                delays = _delays(pager, _live_load(send, rng, names, primed[way]))
            yield Row(f"event to page, by {way}, {len(names):,} missions", in_ms(delays), "p99 under 1 s")
            yield Row("  health summary meanwhile", in_ms(times["summary"]), "p99 under 10 ms")
            yield Row("  fleet list meanwhile", in_ms(times["list"]), "under 50 ms")
            yield Row("  /metrics meanwhile", in_ms(times["metrics"]), "under 1 s")
        yield _after_bursts(topic, pager, rng, names, primed["burst"])
        yield from _under_a_backlog(server, pager, rng, names, run.scaled(BACKLOG_POSTS))
        yield Row("memory after all that", f"{measure.resident_mb(server):,.0f} MB", "under 500 MB")
        server.stop()
        restart_s = measure.seconds(lambda: wait_until_ready(server.start()))
        yield Row("ready after a restart, Kafka included", f"{restart_s:.1f} s", "under 5 s")
