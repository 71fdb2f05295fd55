"""A topic of one's own, and what a running service says of itself."""

import contextlib
import json
import uuid

from kafka import KafkaAdminClient, KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from spiralwatch import kafka_config
from tests.services.util import wait_until


class Topic(contextlib.ExitStack):
    """A new topic, and a group for it. With `partitions=None` it is left to the worker to create."""

    def __init__(self, broker, partitions=4):
        super().__init__()
        self.name = self.group = f"test-{uuid.uuid4().hex[:12]}"
        self._bootstrap = broker.bootstrap
        self.settings = {"kafka": broker.bootstrap, "topic": self.name, "kafka_group": self.group}
        self._producer = None
        if partitions:
            self.create(partitions)

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self._bootstrap)

    def create(self, partitions):
        shape = {
            "num_partitions": partitions,
            "configs": {"max.message.bytes": str(kafka_config.RECORD_BYTES)},
        }
        with self.admin() as admin:
            admin.create_topics({self.name: shape}, wait_for_metadata=True)

    def producer(self, **options):
        producer = KafkaProducer(
            bootstrap_servers=self._bootstrap,
            max_request_size=kafka_config.RECORD_BYTES,
            reconnect_backoff_max_ms=500,
            **options,
        )
        self.callback(producer.close, timeout=5)
        return producer

    def send(self, values, *, producer=None, **options):
        """Events, keyed by their mission, or raw values. Returns once the broker has them all."""
        if producer is None:
            producer = self._producer = self._producer or self.producer()
        futures = []
        for value in values:
            is_event = isinstance(value, dict)
            record = {"key": value["mission"].encode() if is_event else b"raw"} | options
            futures.append(
                producer.send(self.name, json.dumps(value).encode() if is_event else value, **record)
            )
        producer.flush()
        return [future.get(60) for future in futures]

    def committed(self):
        """The sum of the group's offsets."""
        with self.admin() as admin:
            offsets = admin.list_group_offsets(self.group)[self.group]
        return sum(max(0, entry.offset) for entry in offsets.values())


def samples(server):
    text = server.http.get("/metrics").raise_for_status().text
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def metric(server, name, **labels):
    """None where there is no such series."""
    wanted = f"spiralwatch_{name}"
    return next(
        (s.value for s in samples(server) if s.name == wanted and labels.items() <= s.labels.items()), None
    )


def is_ready(server):
    return server.http.get("/readyz").is_success


def wait_until_ready(server):
    wait_until(lambda: is_ready(server), 90)
    return server


def wait_for_posts(server, count, mission="m"):
    wait_until(lambda: (server.health(mission) or {"posts": 0})["posts"] >= count, 90)
    assert server.health(mission)["posts"] == count
