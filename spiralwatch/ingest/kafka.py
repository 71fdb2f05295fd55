"""The Kafka worker. An offset is committed only after its record is in the database."""

import asyncio
import logging
import time
from typing import NoReturn

from aiokafka import errors  # type: ignore[import-untyped]

from spiralwatch.ingest import kafka_consumer
from spiralwatch.ingest.kafka_backlog import Backlog, Stretch
from spiralwatch.ingest.kafka_member import Member
from spiralwatch.ingest.kafka_records import store_some
from spiralwatch.pipeline import Pipeline
from spiralwatch.store.database import Unavailable
from spiralwatch.text import excerpt

log = logging.getLogger(__name__)
_REPORT_SECONDS = 0.25
_RETRY_SECONDS = 1
_HOLD_SECONDS = 3


class KafkaWorker:
    """Raises `BadSettings`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._settings = pipeline.settings
        kafka_consumer.brokers(self._settings)
        kafka_consumer.credentials(self._settings)
        self._group = self._settings.kafka_group or f"spiralwatch-{pipeline.database.uid}"
        self._library_errors = kafka_consumer.LibraryErrors()
        self._member: Member | None = None
        self._fetched = asyncio.Event()
        self._stretch = Stretch()
        self._held_at: float | None = None
        self._holding = asyncio.Lock()
        self._problems: dict[str, str] = {}
        pipeline.telemetry.kafka_connected = False

    async def run(self) -> None:
        """Until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for loop in (self._stay_in_group, self._keep_storing, self._keep_reporting):
                tasks.create_task(loop())

    async def _stay_in_group(self) -> NoReturn:
        while True:
            self._library_errors.last = ""
            self._member = member = Member(self._settings, self._group, self._fetched)
            try:
                await member.run()
            except* Exception as failures:
                self._complain("broker", f"no connection to Kafka: {self._cause(failures.exceptions[0])}")
            finally:
                self._member = None
                self._pipeline.telemetry.kafka_connected = False
                await member.leave()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_storing(self) -> NoReturn:
        while True:
            member = self._member
            backlog = member and member.backlog
            if not member or not backlog or not (records := backlog.next_records()):
                self._fetched.clear()
                await self._fetched.wait()
                continue
            try:
                await self._hold_pages()
                stored = await asyncio.to_thread(store_some, self._pipeline, records)
            except Unavailable as problem:
                self._complain("database", f"Kafka's records wait, since {problem}")
                self._stretch.forget()
                await asyncio.sleep(_RETRY_SECONDS)
                backlog.note_outage()
            else:
                self._problems.pop("database", None)
                backlog.remove(records[:stored])
                member.has_room.set()

    async def _keep_reporting(self) -> NoReturn:
        telemetry = self._pipeline.telemetry
        while True:
            try:
                await self._hold_pages()
            except Unavailable:
                self._stretch.forget()
            backlog = self._live_backlog()
            if backlog and not telemetry.kafka_connected:
                self._problems.pop("broker", None)
                log.info("reading %d partitions of %s", len(backlog.partitions), self._settings.topic)
            telemetry.kafka_connected = backlog is not None
            telemetry.kafka_lag_records = backlog.lag_records() if backlog else None
            await asyncio.sleep(_REPORT_SECONDS)

    def _live_backlog(self) -> Backlog | None:
        return self._member.backlog if self._member and self._member.is_connected else None

    async def _hold_pages(self) -> None:
        """A gate's close may be among the records that have not been read."""
        async with self._holding:
            now, backlog = time.monotonic(), self._live_backlog()
            if backlog and not self._pipeline.telemetry.kafka_connected:
                self._stretch.renew(now)
            if self._stretch.holds(backlog is None or backlog.is_behind(now), now):
                if self._held_at is None or now - self._held_at >= 1:
                    await asyncio.to_thread(self._pipeline.hold_kafka_pages, _HOLD_SECONDS)
                    self._held_at = now
            elif self._held_at is not None:
                await asyncio.to_thread(self._pipeline.hold_kafka_pages, 0)
                self._held_at = None

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, errors.KafkaConnectionError) and self._library_errors.last:
            return excerpt(self._library_errors.last, 300)
        return excerpt(str(error) or type(error).__name__, 300)

    def _complain(self, about: str, problem: str) -> None:
        """Once, and not at every attempt."""
        if self._problems.get(about) != problem:
            self._problems[about] = problem
            log.warning("%s; trying again", problem)
