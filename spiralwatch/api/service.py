"""The running service: its parts, and the loops that work beside the routes."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Annotated

import anyio
from fastapi import Depends, Request

from spiralwatch.alerts.notification import routes
from spiralwatch.events import BadEvent, Event
from spiralwatch.guard import timeouts
from spiralwatch.health.reader import Reader
from spiralwatch.pipeline import Pipeline, Receipt, actions
from spiralwatch.store.database import Unavailable
from spiralwatch.store.exporter import ExporterLock

log = logging.getLogger(__name__)
TICK_SECONDS = 0.25
_GRACE_SECONDS = 3
_BULK_EVENTS = 20

Loop = Callable[[], Awaitable[None]]


class Service:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.settings = pipeline.settings
        self.reader = Reader(pipeline.database, self.settings, pipeline.clock)
        self.exporter = ExporterLock(pipeline.database)
        self.extra_loops: list[Loop] = []
        # Threads of their own, so that a backlog starves neither reads, nor the clock, nor a live post.
        self._bulk, self._live, self._chores = (anyio.CapacityLimiter(threads) for threads in (2, 4, 4))

    async def ingest(self, items: Sequence[Event | BadEvent], source: str) -> Receipt:
        """Durable on return. `source` is one of `telemetry.SOURCES`."""
        limiter = self._bulk if len(items) > _BULK_EVENTS else self._live
        return await anyio.to_thread.run_sync(self.pipeline.ingest, items, source, limiter=limiter)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(_keep_running(loop)) for loop in self._loops()]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self.exporter.release()

    def _loops(self) -> list[Loop]:
        pipeline, settings = self.pipeline, self.settings
        loops = [
            self._on_the_clock(pipeline.tick),
            self._on_the_clock(lambda: timeouts.chore(pipeline)),
            self._every(2, self._keep_exporting),
            *self.extra_loops,
        ]
        if days := settings.retention_days:
            loops.append(self._every(60, lambda: actions.expire(pipeline, days)))
        if routes(settings):
            from spiralwatch.alerts.delivery import Delivery

            delivery = Delivery(pipeline.database, settings, pipeline.telemetry)
            pipeline.on_notification.append(delivery.wake)
            loops.append(delivery.run)
        if settings.judge:
            from spiralwatch.pipeline.judging import Judging

            loops.append(Judging(pipeline).run)
        if settings.kafka:
            from spiralwatch.ingest.kafka import KafkaWorker

            loops.append(KafkaWorker(pipeline).run)
        return loops

    def _every(self, seconds: float, chore: Callable[[], bool]) -> Loop:
        """A chore returns True if it has more to do at once."""

        async def loop() -> None:
            while True:
                more = await anyio.to_thread.run_sync(chore, limiter=self._chores)
                await asyncio.sleep(0.01 if more else seconds)

        return loop

    def _on_the_clock(self, chore: Callable[[], bool]) -> Loop:
        """For a chore that acts on deadlines. What senders kept while the service or its database was down may
        meet one that now looks missed, so the loop waits for them whenever it starts, or starts again.
        """

        async def loop() -> None:
            while not await anyio.to_thread.run_sync(self.pipeline.is_writable, limiter=self._chores):
                await asyncio.sleep(TICK_SECONDS)
            await asyncio.sleep(_GRACE_SECONDS)
            await self._every(TICK_SECONDS, chore)()

        return loop

    def _keep_exporting(self) -> bool:
        self.exporter.hold()
        return False


async def _keep_running(loop: Loop) -> None:
    while True:
        try:
            await loop()
            return
        except Unavailable as problem:
            log.warning("%s", problem)
        except Exception:
            log.exception("a background task failed, and starts again")
        await asyncio.sleep(1)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]
