"""The worker against a real broker. What it does when things break is in tests/resilience."""

import asyncio
import codecs
import contextlib
import json
import time
from types import SimpleNamespace

import pytest
from kafka.errors import TopicAlreadyExistsError
from sqlalchemy.exc import IntegrityError

from spiralwatch import kafka_config, limits
from spiralwatch.events import Marker
from spiralwatch.ingest.kafka_records import store_some
from spiralwatch.pipeline import work
from tests.resilience.rig import Topic, is_ready, metric, wait_for_posts, wait_until_ready
from tests.services.kafka import Kafka
from tests.services.util import wait_until
from tests.support import MINUTE, Harness, ScriptedClassifier, Server, cli, event, gate, post, posts


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    """One worker for the tests that only feed it, each under a mission of its own."""
    folder = tmp_path_factory.mktemp("worker")
    with Topic(kafka, partitions=None) as topic, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("APP_VERSION", "1.4.2")  # which is not meant for Faust
        server = Server(database=f"sqlite:///{folder}/data/spiralwatch.db", **topic.settings).start()
        patch.undo()
        try:
            yield wait_until_ready(server), topic, folder
        finally:
            server.close()


def encoded(value):
    return json.dumps(value).encode()


def test_it_creates_its_topic_and_no_folder(running):
    _server, topic, folder = running
    assert len(topic.producer().partitions_for(topic.name)) == kafka_config.PARTITIONS
    assert [path.name for path in folder.iterdir()] == ["data"]


def test_a_value_is_read_as_a_request_body_is(running):
    server, topic, _ = running
    one = encoded(post(mission="shapes"))
    letters = metric(server, "events_rejected_total", source="kafka")
    nothing = [None, b"", b" \r\n", b"[]"]
    topic.send([*nothing, codecs.BOM_UTF8 + one, b"[%s,%s]" % (one, one), b"%s\r\n%s\r\n" % (one, one)])
    wait_for_posts(server, 5, "shapes")
    assert metric(server, "events_rejected_total", source="kafka") == letters


def test_poison_records_become_dead_letters_and_cost_nothing_else(running):
    server, topic, _ = running
    good = encoded(post(mission="poisoned"))
    poison = {
        b"not json\nnor this": "not valid JSON",
        b"\xff\xfe\x00\xd8\x80": "not",
        b'{"a":' * 50_000: "nested",
        b'{"type": "dance", "mission": "poisoned"}': "dance",
        b"42": "object",
        b'[%s, {"type": "post"}]' % good: "mission",
    }
    before = metric(server, "events_rejected_total", source="kafka")
    sent = topic.send([value for bad in poison for value in (bad, good)])
    wait_for_posts(server, len(poison) + 1, "poisoned")
    letters = server.http.get("/v1/dead-letters").json()["dead_letters"][: len(poison)][::-1]
    for letter, cause, record in zip(letters, poison.values(), sent[::2], strict=True):
        assert cause in letter["error"]
        assert letter["origin"].startswith(f"{topic.name}/{record.partition}/{record.offset}@")
    assert letters[0]["payload"] == "not json\nnor this"
    wait_until(lambda: metric(server, "events_rejected_total", source="kafka") == before + len(poison))


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(running, codec):
    server, topic, _ = running
    topic.send(posts(50, 0.1, mission=codec), producer=topic.producer(compression_type=codec, linger_ms=50))
    wait_for_posts(server, 50, codec)


def test_the_largest_event_gets_through_among_others(running):
    server, topic, _ = running
    large = post(mission="large", text="x" * (limits.EVENT_BYTES - 200))
    topic.send([*(post(mission=f"beside-{n % 20}") for n in range(500)), large, post(mission="large")])
    wait_for_posts(server, 2, "large")


def test_records_without_a_key_keep_the_order_of_their_times(kafka, serve):
    now_ms = int(time.time() * 1000)
    with Topic(kafka) as topic:
        for n in range(40):
            topic.send([post(id=f"p{n}")], key=None, partition=n % 4, timestamp_ms=now_ms - 1000 + n)
        server = serve(**topic.settings)
        wait_for_posts(server, 40)
    listed = server.http.get("/v1/missions/m/posts", params={"limit": 40}).json()["posts"]
    assert [entry["id"] for entry in listed] == [f"p{n}" for n in reversed(range(40))]


def test_aborted_records_are_left_out_and_markers_do_not_stall_commits(kafka, serve):
    with Topic(kafka, partitions=1) as topic:
        server = serve(**topic.settings)
        producer = topic.producer(transactional_id=topic.name)
        producer.init_transactions()
        for count, end in [(3, "commit"), (100, "abort"), (1, "commit"), (100, "abort")]:
            producer.begin_transaction()
            topic.send(posts(count, 0), producer=producer)
            getattr(producer, f"{end}_transaction")()
        wait_until(lambda: topic.committed() == 204 + 4)  # and a marker for each
        wait_until(lambda: metric(server, "kafka_lag_records") == 0)
        assert server.health()["posts"] == 4


def test_a_topic_that_is_made_again_is_read_from_its_start(kafka, serve):
    with Topic(kafka, partitions=1) as topic:
        server = serve(**topic.settings)
        topic.send(posts(5, 0))
        wait_until(lambda: topic.committed() == 5)
        server.stop()
        with topic.admin() as admin:
            admin.delete_topics([topic.name])
        wait_until(lambda: topic.committed() == 0)
        with contextlib.suppress(TopicAlreadyExistsError):  # the broker makes one for whoever asks about it
            topic.create(1)
        topic.send(posts(7, 0), producer=topic.producer())
        wait_for_posts(server.start(), 12)


class SlowClassifier(ScriptedClassifier):
    def read(self, texts):
        time.sleep(len(texts) / 40)
        return super().read(texts)


def test_a_gate_whose_close_is_in_the_backlog_does_not_page(kafka, receiver):
    long_ago, classifier = time.time() - 50 * MINUTE, SlowClassifier()

    async def until_paged(service):
        async with service.running():
            await asyncio.to_thread(wait_until, receiver.bodies, 120)

    with Topic(kafka, partitions=1) as topic:
        topic.send([gate("opened", mission=name, ts=long_ago) for name in ("closed", "dark")])
        topic.send([post(kind=None, mission="busy")] * 400)
        topic.send([gate("closed", mission="closed", ts=long_ago + MINUTE)])
        with Harness(classifier, webhook_url=receiver.url, **topic.settings) as harness:
            harness.pipeline.clock = time.time
            asyncio.run(until_paged(harness.service))
            assert harness.health("busy")["posts"] == 400
    assert [(page["mission"], page["name"]) for page in receiver.bodies()] == [("dark", "GateDark")]


def as_records(values):
    return [
        SimpleNamespace(topic="t", partition=0, offset=offset, timestamp=-1, value=encoded(value))
        for offset, value in enumerate(values)
    ]


def test_a_batch_is_short_where_there_is_text_to_classify(harness):
    assert store_some(harness.pipeline, as_records([post(kind=None)] * 1000)) == 32
    assert store_some(harness.pipeline, as_records([post(kind=None, text="word " * 2000)] * 1000)) == 2
    assert store_some(harness.pipeline, as_records([post(text="word " * 200)] * 1000)) == 1000


def test_an_event_that_breaks_its_transaction_costs_only_itself(harness, monkeypatch):
    save = work.save_events

    def refuse_markers(connection, archives):
        if any(isinstance(entry.event, Marker) for archive in archives for entry in archive.added):
            raise IntegrityError("", {}, ValueError("no markers"))
        save(connection, archives)

    monkeypatch.setattr(work, "save_events", refuse_markers)
    values = [*posts(5, 0), event("marker", name="x"), *posts(5, 0)]
    assert store_some(harness.pipeline, as_records(values)) == 11
    assert harness.health()["events"] == 10
    (letter,) = harness.http.get("/v1/dead-letters").json()["dead_letters"]
    assert json.loads(letter["payload"])["type"] == "marker"


@pytest.mark.parametrize("address", ["http://", "user:hunter2@localhost:9092", "localhost:port"])
def test_a_senseless_address_stops_the_start(address, tmp_path):
    done = cli("serve", "--kafka", address, database=f"sqlite:///{tmp_path}/s.db", port=0)
    assert done.returncode != 0
    assert "bad setting `kafka`" in done.stderr
    assert "hunter2" not in done.stderr


class TestTlsAndSasl:
    @pytest.fixture(scope="class")
    @classmethod
    def broker(cls):
        with Kafka(sasl_ssl=True) as running:
            yield running

    @staticmethod
    def login(broker, topic):
        return topic.settings | {
            "kafka": broker.secure_bootstrap,
            "kafka_security_protocol": "SASL_SSL",
            "kafka_username": broker.username,
            "kafka_password": broker.password,
            "kafka_ca_file": str(broker.ca_file),
        }

    @pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
    def test_the_worker_logs_in(self, broker, serve, mechanism):
        with Topic(broker) as topic:
            topic.send(posts(10, 0))
            server = serve(kafka_sasl_mechanism=mechanism, **self.login(broker, topic))
            wait_for_posts(server, 10)
        assert broker.password not in server.log()

    @pytest.mark.parametrize(
        ("fault", "cause"),
        [
            ({"kafka_password": "not-the-password"}, "Authentication failed"),
            ({"kafka_ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
        ],
    )
    def test_a_refusal_is_logged_with_its_cause_and_no_secret(self, broker, serve, fault, cause):
        with Topic(broker) as topic:
            server = serve(**self.login(broker, topic) | fault)
            wait_until(lambda: cause in server.log())
        assert not is_ready(server)
        for unwanted in ("not-the-password", broker.password, "Traceback"):
            assert unwanted not in server.log()
