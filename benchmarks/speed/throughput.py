"""Events a second, from Kafka and over HTTP to a durable commit. Each consumer has one core."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy

from benchmarks.speed import measure, peers, traffic
from benchmarks.speed.measure import Row
from spiralwatch.kafka_config import PARTITIONS
from tests.resilience.rig import Topic

EVENTS = 200_000
SLOW_PEER_EVENTS = 40_000
PHOENIX_SPANS = 5_000
MISSIONS = 100


@contextlib.contextmanager
def _filled(broker, events):
    with Topic(broker, PARTITIONS) as topic:
        producer = topic.producer(batch_size=2**18, linger_ms=50)
        for batch in traffic.batches(events, 10_000):
            topic.send(batch, producer=producer)
        yield topic
        with topic.admin() as admin:
            admin.delete_topics([topic.name])


def _ours(topic, total, postgres=None):
    settings = topic.settings | {"kafka_group": uuid.uuid4().hex}
    if postgres is None:
        with measure.service(one_core=True, **settings) as server:
            return measure.rate(server.process.pid, server.count_stored, total)
    url = postgres.new_database()
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT")
    with measure.service(one_core=True, database=url, **settings) as server, engine.connect() as connection:
        stored = sqlalchemy.text("SELECT coalesce(sum(posts), 0) FROM missions")
        return measure.rate(server.process.pid, lambda: connection.scalar(stored), total)


def kafka(run):
    broker, total = run.kafka, run.scaled(EVENTS)
    with _filled(broker, traffic.history(total, MISSIONS)) as topic:
        rounds = [(_ours(topic, total), peers.quix(broker.bootstrap, topic.name, total)) for _ in run.rounds]
        ours, quix = map(measure.median_rate, zip(*rounds, strict=True))
        yield Row("Kafka to SQLite, 100 missions", str(ours))
        yield Row(
            "  Quix Streams, with our detectors",
            f"{quix}; we are {ours[0] / quix[0]:.2f}x",
            "as near as can be",
        )
        on_postgres = _ours(topic, total, run.postgres)
    with _filled(broker, traffic.history(few := run.scaled(SLOW_PEER_EVENTS), MISSIONS)) as topic:
        faust = peers.faust(broker.bootstrap, topic.name, few)
        yield Row(
            "  idiomatic Faust, a rolling share only", f"{faust}; we are {ours[0] / faust[0]:.1f}x", "2x"
        )
    yield Row("Kafka to PostgreSQL, 100 missions", str(on_postgres))
    with _filled(broker, traffic.history(total, 10_000)) as topic:
        ours, quix = _ours(topic, total), peers.quix(broker.bootstrap, topic.name, total)
        yield Row("Kafka to SQLite, 10,000 missions", str(ours))
        yield Row("  Quix Streams, with our detectors", f"{quix}; we are {ours[0] / quix[0]:.2f}x")


def _over_http(events):
    bodies = [traffic.encode(batch) for batch in traffic.batches(events)]
    with measure.service(one_core=True) as server, ThreadPoolExecutor(1) as sender:
        sending = sender.submit(lambda: [measure.post_body(server.http, body) for body in bodies])
        try:
            return measure.rate(server.process.pid, server.count_stored, len(events))
        finally:
            sending.result()


def http(run):
    total = run.scaled(EVENTS // 2)
    events = list(traffic.history(total, MISSIONS))
    ours = measure.median_rate([_over_http(events) for _ in run.rounds])
    yield Row("HTTP, batches of 500, 100 missions", str(ours), "20,000 a second")
    phoenix = peers.phoenix(events[: run.scaled(PHOENIX_SPANS)])
    yield Row("  Arize Phoenix, as spans", f"{phoenix}; we are {ours[0] / phoenix[0]:.0f}x", "10x")
    yield Row("HTTP, 1 mission", str(_over_http(list(traffic.history(total, 1)))))
    yield Row("HTTP, 10,000 missions", str(_over_http(list(traffic.history(total, 10_000)))))
    yield Row(
        "HTTP, memory writes, 100 missions",
        str(_over_http(list(traffic.history(total, MISSIONS, traffic.write)))),
    )
    with measure.service(one_core=True) as server:
        times = [measure.seconds(measure.post_body, server.http, traffic.encode(e)) for e in events[:1000]]
    yield Row("HTTP, one event a request", measure.in_ms(times))
