import json
import logging
import subprocess
import sys
import uuid

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from spiralwatch import Client, kafka_config, limits
from spiralwatch.client import over_kafka
from spiralwatch.client.transport import DeliveryError, open_transport
from spiralwatch.events import Post
from spiralwatch.settings import Settings
from tests.services.kafka import Kafka
from tests.services.util import wait_until


@pytest.fixture(scope="module")
def broker():
    with Kafka(sasl_ssl=True) as broker:
        yield broker


@pytest.fixture
def topic():
    return uuid.uuid4().hex


def stored(broker, topic):
    with KafkaConsumer(bootstrap_servers=broker.bootstrap, auto_offset_reset="earliest") as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        total, records = sum(consumer.end_offsets(partitions).values()), []
        while len(records) < total:
            records += [record for batch in consumer.poll(1000).values() for record in batch]
        return len(partitions), records


def texts(records):
    return [json.loads(record.value)["text"] for record in records]


def post(text, mission="m"):
    return Post(mission=mission, agent="a", text=text)


def test_a_new_topic_keeps_each_mission_in_order_and_takes_the_largest_event(broker, topic):
    events = [post(str(n), f"mission {n % 5}") for n in range(2000)]
    with open_transport(f"kafka://{broker.bootstrap}/{topic}") as transport:
        assert transport.send([*events, post("x" * (limits.EVENT_BYTES - 100))]).accepted == 2001
    partitions, records = stored(broker, topic)
    assert (partitions, len(records)) == (kafka_config.PARTITIONS, 2001)
    assert texts(r for r in records if r.key == b"mission 3") == [str(n) for n in range(3, 2000, 5)]


def test_an_event_too_large_for_an_existing_topic_costs_only_itself(broker, topic):
    with KafkaAdminClient(bootstrap_servers=broker.bootstrap) as admin:
        admin.create_topics([topic], wait_for_metadata=True)
    with open_transport(f"kafka://{broker.bootstrap}/{topic}") as transport:
        receipt = transport.send([post("before"), post("x" * 2**21), post("after")])
    assert [rejection.position for rejection in receipt.rejected] == [1]
    assert texts(stored(broker, topic)[1]) == ["before", "after"]


def secure(broker, **changes):
    settings = {
        "kafka_security_protocol": "SASL_SSL",
        "kafka_username": broker.username,
        "kafka_password": broker.password,
        "kafka_ca_file": broker.ca_file,
    }
    return Settings(**settings | changes)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_a_login_with_no_password_in_the_log(broker, topic, mechanism, caplog):
    caplog.set_level(logging.DEBUG, "kafka")
    settings = secure(broker, kafka_sasl_mechanism=mechanism)
    with open_transport(f"kafka://{broker.secure_bootstrap}/{topic}", settings) as transport:
        assert transport.send([post("hello")]).accepted == 1
    assert broker.password not in caplog.text


@pytest.mark.parametrize(
    ("change", "advice"),
    [({"kafka_password": "wrong"}, "`kafka_password`"), ({"kafka_ca_file": None}, "`kafka_ca_file`")],
)
def test_a_wrong_password_or_certificate_is_named(broker, topic, change, advice, monkeypatch):
    monkeypatch.setattr(over_kafka, "CONNECT_TIMEOUT_S", 1.5)
    with (
        open_transport(f"kafka://{broker.secure_bootstrap}/{topic}", secure(broker, **change)) as transport,
        pytest.raises(DeliveryError, match=advice) as raised,
    ):
        transport.send([post("hello")])
    # Only a hang-up, which may as well be a broker that is restarting, is worth another try.
    assert raised.value.retryable == ("hangs up" in str(raised.value))


def test_a_program_that_forks_and_just_ends_delivers_everything_once(broker, topic):
    program = f"""
import multiprocessing
from spiralwatch import Client
client = Client("m", "kafka://{broker.bootstrap}/{topic}")
client.post("a", "first")
assert client.flush(60)
child = multiprocessing.get_context("fork").Process(target=client.post, args=("a", "child"))
child.start()
child.join()
client.post("a", "last")
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
    assert texts(stored(broker, topic)[1]) == ["first", "child", "last"]


def test_the_client_keeps_its_order_through_a_brokers_outage(broker, topic, monkeypatch, caplog):
    monkeypatch.setattr(over_kafka, "DELIVERY_TIMEOUT_S", 1)
    with Client("m", f"kafka://{broker.bootstrap}/{topic}") as client:
        client.post("a", "0")
        assert client.flush(60)
        broker.stop()
        try:
            client.post("a", "1")
            wait_until(lambda: "keeping events" in caplog.text)
            client.post("a", "2")
        finally:
            broker.start()
        assert client.flush(90)
    # A repeat has the id of the first, and the service drops it.
    records = {json.loads(record.value)["id"]: record for record in stored(broker, topic)[1]}
    assert texts(records.values()) == ["0", "1", "2"]
