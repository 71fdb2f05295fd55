"""Delivery to a Kafka topic, keyed by mission so that a mission's events keep their order."""

import contextlib
import itertools
import logging
import re
import threading
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, errors  # type: ignore[import-untyped]

from spiralwatch import kafka_config
from spiralwatch.client.transport import DeliveryError, Parcel, Receipt, Rejection, Transport
from spiralwatch.settings import Settings
from spiralwatch.text import excerpt

CONNECT_TIMEOUT_S = 5
# Within this time the producer retries by itself, and the broker drops what it already has.
DELIVERY_TIMEOUT_S = 60
_RECORD_BATCH_BYTES = 2**18

_BROKER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_ADDRESS = re.compile(rf"({_BROKER}(?:,{_BROKER})*)(?:/([a-zA-Z0-9._-]{{1,249}}))?/?")


class KafkaTransport(Transport):
    knows_duplicates = False

    def __init__(self, address: str, settings: Settings) -> None:
        if not (parts := _ADDRESS.fullmatch(address)):
            raise DeliveryError(
                "write a Kafka address like kafka://localhost:9092/spiralwatch.events, with letters, digits"
                " and . _ - in the topic; a user and a password go in the `kafka_*` settings"
            )
        self._topic = parts[2] or settings.topic
        self.name = f"kafka://{parts[1]}/{self._topic}"
        self._producer: Any = None
        self._options: dict[str, Any] = {
            "bootstrap_servers": parts[1].split(","),
            "bootstrap_timeout_ms": CONNECT_TIMEOUT_S * 1000,
            "reconnect_backoff_max_ms": 2000,
            "security_protocol": settings.kafka_security_protocol,
            "ssl_context": kafka_config.ssl_context(settings),
        }
        if login := kafka_config.sasl_login(settings):
            self._options |= {
                "sasl_mechanism": settings.kafka_sasl_mechanism,
                "sasl_plain_username": login[0],
                "sasl_plain_password": login[1],
            }

    def _deliver(self, batch: list[Parcel]) -> Receipt:
        if self._producer is None:
            self._connect()
        # A large event goes alone, since a broker that finds it too large refuses its neighbours with it.
        small = itertools.takewhile(lambda parcel: len(parcel.data) < _RECORD_BATCH_BYTES / 2, batch)
        batch = list(small) or batch[:1]
        try:
            futures = [
                self._producer.send(self._topic, data, key=event.mission.encode()) for event, data in batch
            ]
            self._producer.flush(DELIVERY_TIMEOUT_S)
            rejected = []
            for position, future in enumerate(futures):
                try:
                    future.get(DELIVERY_TIMEOUT_S)
                except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
                    cause = "the event is larger than the topic's `max.message.bytes`"
                    rejected.append(Rejection(position, cause))
        except errors.KafkaError as error:
            # What it still holds must not arrive after, or among, what is sent next.
            self.close()
            raise self._failure(error, uncertain=True) from None
        if rejected:
            self.close()  # from now on it would fail every record with that error
        return Receipt(accepted=len(batch) - len(rejected), rejected=rejected)

    def _connect(self) -> None:
        with _connection_errors() as causes:
            try:
                self._producer = KafkaProducer(
                    **self._options,
                    acks="all",
                    enable_idempotence=True,
                    # Never: one record that expired while a later one went through would break the order.
                    delivery_timeout_ms=2**31 - 1,
                    max_block_ms=CONNECT_TIMEOUT_S * 1000,
                    max_request_size=kafka_config.RECORD_BYTES,
                    batch_size=_RECORD_BATCH_BYTES,
                    linger_ms=20,
                    allow_auto_create_topics=False,
                    metrics_enabled=False,
                )
                self._create_topic()
                self._producer.partitions_for(self._topic)
            except errors.KafkaError as error:
                cause = error if self._producer else min([*causes, error], key=_is_vague)
                self.close()
                raise self._failure(cause) from None

    def _create_topic(self) -> None:
        shape = {
            "num_partitions": kafka_config.PARTITIONS,
            "configs": {"max.message.bytes": str(kafka_config.RECORD_BYTES)},
        }
        with (
            KafkaAdminClient(**self._options) as admin,
            # A sender may well be allowed to write to the topic and not to create one.
            contextlib.suppress(errors.TopicAlreadyExistsError, errors.AuthorizationError),
        ):
            if self._topic not in admin.list_topics():
                admin.create_topics({self._topic: shape}, wait_for_metadata=True)

    def _failure(self, error: Exception, *, uncertain: bool = False) -> DeliveryError:
        cause = excerpt(str(error))
        if isinstance(error, errors.SaslAuthenticationFailedError):
            return DeliveryError(
                f"{self.name} refused the login; check `kafka_username` and `kafka_password`"
            )
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return DeliveryError(f"no TLS connection to {self.name}: {cause}; check `kafka_ca_file`")
        if "sasl_mechanism" in self._options and "disconnected" in cause:  # its refusal can get lost
            cause += (
                "; a broker also hangs up on a wrong login, so check `kafka_username` and `kafka_password`"
            )
        retryable = getattr(error, "retriable", True) or isinstance(error, errors.IllegalStateError)
        return DeliveryError(
            f"cannot deliver to {self.name}: {cause}", retryable=retryable, uncertain=uncertain
        )

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            # `close` alone gives up with an error where records are pending, and they go on being sent.
            producer._sender.force_close()
            with contextlib.suppress(errors.KafkaError):
                producer.close(timeout=CONNECT_TIMEOUT_S)


def _is_vague(cause: Exception) -> bool:
    """A broker that refuses a login also hangs up, and either may be noticed first."""
    return not isinstance(cause, errors.SaslAuthenticationFailedError)


@contextlib.contextmanager
def _connection_errors() -> Iterator[list[Exception]]:
    """Whatever stops kafka-python from connecting, it raises a timeout. Only its log has the cause."""
    causes: list[Exception] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            causes.extend(arg for arg in record.args or () if isinstance(arg, Exception))
        return True

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(note)
    try:
        yield causes
    finally:
        logger.removeFilter(note)
