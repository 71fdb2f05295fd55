"""Batches of events in, durable findings out."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from spiralwatch.classify.builtin import BadModel, BuiltinClassifier
from spiralwatch.classify.reading import Classifier, Reading
from spiralwatch.detectors.mission import refs_needed, rows_needed
from spiralwatch.detectors.posts import needs_reading
from spiralwatch.events import BadEvent, Event, Post
from spiralwatch.pipeline.paging import HOLD_SECONDS
from spiralwatch.pipeline.reading import read_all
from spiralwatch.pipeline.work import Work
from spiralwatch.settings import Settings
from spiralwatch.store import intake
from spiralwatch.store.archive import Prefetch
from spiralwatch.store.database import Database, Unavailable
from spiralwatch.store.tables import fleet, missions
from spiralwatch.telemetry import Telemetry

log = logging.getLogger(__name__)
_WAKE_AT_ONCE = 200


class Origin(NamedTuple):
    """Where in Kafka an event came from."""

    place: str  # never the same for two records, so that one without an id is still counted once
    arrived_at: float | None
    payload: bytes


@dataclass(slots=True)
class Rejection:
    index: int
    error: str


@dataclass(slots=True)
class Receipt:
    accepted: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = field(default_factory=list)


class _Poison(Exception):
    """An event that made a detector fail, and may have left the mission half changed."""

    def __init__(self, index: int) -> None:
        self.index = index


class Pipeline:
    """Thread-safe, and safe beside other processes on the same database. Raises `Unavailable`."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        classifier: Classifier | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.database = database
        self.settings = settings
        self.classifier = classifier or BuiltinClassifier(settings.model_dir)
        self.clock = clock
        self.telemetry = Telemetry(settings)
        self.on_notification: list[Callable[[], None]] = []  # called after a commit that adds to the outbox
        self.write_failure: Unavailable | None = None  # of the last transaction
        self._in_flight: list[set[str]] = []  # the missions of each batch under way
        self._kafka_behind_until = 0.0

    @contextlib.contextmanager
    def work(self, source: str = "operator") -> Iterator[Work]:
        """A transaction: lock missions, append events, and all of it is saved when the block ends."""
        try:
            with self.database.write() as connection:
                work = Work(connection, self.settings, self.classifier, self.database.uid, self.clock())
                yield work
                work.save(behind=source == "kafka" and work.now < self._kafka_behind_until)
        except Unavailable as failure:
            self.write_failure = failure
            raise
        if work.held:
            self.write_failure = None
        self.telemetry.accepted.labels(source).inc(len(work.appended))
        for held in work.held.values():
            for kind, seconds in held.runner.ctx.gate_waits if held.runner else ():
                self.telemetry.observe_gate_wait(kind, seconds)
        for listener in self.on_notification if work.notified else ():
            listener()

    def ingest(
        self, items: Sequence[Event | BadEvent], source: str, origins: Sequence[Origin] | None = None
    ) -> Receipt:
        """One transaction, durable on return. With `origins`, what is rejected is kept as a dead letter."""
        items = list(items)
        names = {item.mission for item in items if not isinstance(item, BadEvent)}
        self._in_flight.append(names)
        try:
            readings = self._read(items, origins)  # the slow part, so before any lock
            while True:
                try:
                    receipt = self._commit(items, names, readings, source, origins)
                    break
                except _Poison as poison:
                    log.exception("refused an event that spiralwatch failed on")
                    items[poison.index] = BadEvent(
                        "spiralwatch failed on this event; its log has the details"
                    )
        finally:
            self._in_flight.remove(names)
        self.telemetry.duplicates.labels(source).inc(receipt.duplicates)
        self.telemetry.rejected.labels(source).inc(len(receipt.rejected))
        return receipt

    def tick(self) -> bool:
        """Look at the missions where something was due by the wall clock. True if more are waiting."""
        now = self.clock()
        caught_up = select(fleet.c.kafka_behind_until < now).scalar_subquery()
        due = select(missions.c.name).where(missions.c.wake_at <= now, ~missions.c.from_kafka | caught_up)
        with self.database.read() as connection:
            names = connection.scalars(due.order_by(missions.c.wake_at).limit(_WAKE_AT_ONCE)).all()
        if names:
            with self.work() as work:
                work.lock(names)
                for name, held in work.held.items():
                    if held.paging.held_until and any(name in batch for batch in list(self._in_flight)):
                        held.paging.held_until = work.now + HOLD_SECONDS  # more of its history is being read
        return len(names) == _WAKE_AT_ONCE

    def is_writable(self) -> bool:
        """After a failed transaction, such as on a full disk, only a write shows that it is over."""
        try:
            if self.write_failure is None:
                with self.database.read() as connection:
                    connection.scalar(select(fleet.c.uid))
            else:
                intake.try_write(self.database)
                self.write_failure = None
        except Unavailable:
            return False
        return True

    def hold_kafka_pages(self, seconds: float) -> None:
        """Kafka has a backlog, which may close a gate that looks dark. Its missions' pages wait, on every worker."""
        self._kafka_behind_until = until = self.clock() + seconds
        with self.database.write() as connection:
            connection.execute(
                fleet.update().where(fleet.c.kafka_behind_until < until).values(kafka_behind_until=until)
            )

    def _read(self, items: list[Event | BadEvent], origins: Sequence[Origin] | None) -> dict[int, Reading]:
        posts = {
            index: item for index, item in enumerate(items) if type(item) is Post and needs_reading(item)
        }
        if not posts:
            return {}
        places = {
            index: (post.mission, post.id, origins[index].place if origins else None)
            for index, post in posts.items()
        }
        with self.database.read() as connection:
            for index in intake.already_stored(connection, places):
                del posts[index]
        try:
            return dict(
                zip(posts, read_all(self.classifier, [post.text for post in posts.values()]), strict=True)
            )
        except BadModel:
            raise  # no post's fault
        except Exception:
            log.exception("the classifier failed on a batch, whose posts are now read one by one")
            return {}

    def _commit(
        self,
        items: list[Event | BadEvent],
        names: set[str],
        readings: dict[int, Reading],
        source: str,
        origins: Sequence[Origin] | None,
    ) -> Receipt:
        receipt = Receipt()
        with self.work(source) as work:
            work.lock(names, create=True)
            _prefetch(work, items, origins)
            place = arrived_at = None
            for index, item in enumerate(items):
                if isinstance(item, BadEvent):
                    receipt.rejected.append(Rejection(index, str(item)))
                    continue
                if origins:
                    place, arrived_at, _payload = origins[index]
                try:
                    if not work.append(
                        item, arrived_at=arrived_at, origin=place, reading=readings.get(index)
                    ):
                        receipt.duplicates += 1
                except BadEvent as problem:
                    receipt.rejected.append(Rejection(index, str(problem)))
                except SQLAlchemyError:
                    raise  # the database's fault, and not the event's
                except Exception as error:
                    raise _Poison(index) from error
            receipt.accepted = len(work.appended)
            if origins:
                for held in work.held.values():
                    held.paging.from_kafka = True
                letters = [
                    (origins[r.index].place, r.error, origins[r.index].payload) for r in receipt.rejected
                ]
                intake.add_dead_letters(work.connection, letters, work.now)
        return receipt


def _prefetch(work: Work, items: list[Event | BadEvent], origins: Sequence[Origin] | None) -> None:
    prefetch = Prefetch()
    for index, item in enumerate(items):
        if isinstance(item, BadEvent) or (archive := work.held[item.mission].archive).is_new:
            continue
        if item.id is not None:
            prefetch.entry(archive, item.id)
        elif origins:
            prefetch.origin(archive, origins[index].place)
        for ref in refs_needed(item):
            if ref is not None:
                prefetch.entry(archive, ref)
        for key in rows_needed(item):
            prefetch.row(archive, key)
    prefetch.load(work.connection)
