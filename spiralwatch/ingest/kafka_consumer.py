"""The Faust app: a member of the consumer group that hands over whole fetches.

An agent would cost several tasks for each record, which is more than detecting and storing it does, and Faust
commits past a record whose agent failed. So only the app's consumer is started, and offsets are committed by hand.
"""

import asyncio
import contextlib
import logging
from collections.abc import Iterable
from typing import Any

import faust
from faust.app import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ServiceT
from mode.threads import WorkerThread
from yarl import URL

from spiralwatch import kafka_config
from spiralwatch.settings import BadSettings, Settings

PATIENCE_SECONDS = 30  # for a broker's answer


class _Thread(WorkerThread):
    def start(self) -> None:
        self.daemon = True  # a broker that does not answer must not keep the process alive
        super().start()


class Connection(driver.AIOKafkaConsumerThread):
    """Lives in a thread of its own, so that heartbeats go on however busy the service is."""

    Worker = _Thread
    failure: BaseException | None = None

    async def on_start(self) -> None:
        try:
            await super().on_start()
        except Exception as error:
            self.failure = error

    async def crash(self, exc: BaseException) -> None:
        """The worker stops the app in good order. Faust would drop the thread, and all that waits for it."""
        self.failure = exc


class _Consumer(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.in_transaction = True  # while connecting, this makes Faust leave out aborted records

    def _new_consumer_thread(self) -> Connection:  # abstract in Faust: each driver gives its own
        self.connection = Connection(self, loop=self.loop, beacon=self.beacon)
        return self.connection

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        return []

    async def on_started(self) -> None:
        self.in_transaction = False

    def verify_event_path(self, now: float, tp: TP) -> None:
        """There are no streams to look after."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _ConsumerOnly(BootStrategy):
    def server(self) -> Iterable[ServiceT]:
        return [self.app.consumer]


class App(faust.App):
    """Runs once. Its tables, and so its data folder, are never used."""

    BootStrategy = _ConsumerOnly

    def __init__(self, settings: Settings, group: str) -> None:
        session = settings.kafka_session_timeout_seconds
        super().__init__(
            group,
            loop=asyncio.get_running_loop(),
            env={},  # Faust would obey variables such as APP_VERSION, which are meant for other programs
            broker_client_id="spiralwatch",
            broker_credentials=credentials(settings),
            broker_session_timeout=session,
            broker_rebalance_timeout=session,
            broker_heartbeat_interval=min(1, session / 3),  # which is how a worker learns of a rebalance
            broker_request_timeout=max(PATIENCE_SECONDS, 2 * session),
            consumer_auto_offset_reset="earliest",
            consumer_max_fetch_size=2**20,  # for each partition; a larger record comes all the same
            consumer_metadata_max_age_ms=10_000,  # how soon a new partition is read
            table_standby_replicas=0,
            stream_wait_empty=False,
            web_enabled=False,
        )
        self.transport = _Transport(brokers(settings), self)

    @property
    def connection(self) -> Connection:
        assert isinstance(self.consumer, _Consumer)
        return self.consumer.connection

    async def on_first_start(self) -> None:
        """Faust would make its data folder here."""


def brokers(settings: Settings) -> list[URL]:
    """Raises `BadSettings`."""
    with contextlib.suppress(ValueError):
        names = (name.strip().rpartition("://")[2] for name in (settings.kafka or "").split(","))
        urls = [URL(f"kafka://{name}") for name in names if name]
        if urls and all(url.host and not url.user and url.path in ("", "/") for url in urls):
            return urls
    raise BadSettings("bad setting `kafka`: write the brokers like localhost:9092,other:9092")


def credentials(settings: Settings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    """Raises `BadSettings`."""
    tls = kafka_config.ssl_context(settings)
    if login := kafka_config.sasl_login(settings):
        return faust.SASLCredentials(
            username=login[0], password=login[1], ssl_context=tls, mechanism=settings.kafka_sasl_mechanism
        )
    return faust.SSLCredentials(tls) if tls else None


class LibraryErrors(logging.Handler):
    """While a broker is away the libraries log ten errors a second. This keeps the last, which has the cause."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.last = ""
        for logger in map(logging.getLogger, ("aiokafka", "faust", "mode", __name__)):
            logger.propagate = False
            logger.handlers = [self]

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("aiokafka"):
            self.last = record.getMessage()
