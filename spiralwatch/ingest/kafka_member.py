"""One stay in the consumer group: fetching into a backlog, and committing what has left it."""

import asyncio
import contextlib
import math
import time
from collections.abc import Mapping
from typing import Any, NoReturn

from aiokafka import errors  # type: ignore[import-untyped]
from faust.types import TP

from spiralwatch import kafka_config
from spiralwatch.ingest import kafka_consumer
from spiralwatch.ingest.kafka_backlog import Backlog
from spiralwatch.settings import Settings

_POLL_SECONDS = 0.25
_SILENT_SECONDS = 4  # a question to the broker waits behind a fetch, which it may keep for 1.5 s
_LEAVE_SECONDS = 2
_NO_PARTITION = TP("", -1)  # an empty set of partitions would stand for all of them


class Member:
    def __init__(self, settings: Settings, group: str, fetched: asyncio.Event) -> None:
        self.backlog: Backlog | None = None  # None during a rebalance
        self._answered_at = -math.inf
        self.has_room = asyncio.Event()
        self._fetched = fetched
        self._app = app = kafka_consumer.App(settings, group)
        self._kafka = app.connection
        self._topic = settings.topic
        self._fetch_from = {_NO_PARTITION}
        self._assigned = asyncio.Event()
        self._committed: dict[int, int] = {}
        self._ends: Mapping[int, int] | None = None  # just learned, and not yet given to the backlog
        app.on_partitions_revoked.connect(self._on_revoked)
        app.on_partitions_assigned.connect(self._on_assigned)

    @property
    def is_connected(self) -> bool:
        """It has its partitions, and the broker answers."""
        return time.monotonic() - self._answered_at < _SILENT_SECONDS

    async def run(self) -> None:
        """Ends only with an error."""
        async with asyncio.timeout(kafka_consumer.PATIENCE_SECONDS):
            await self._app.start()
            self._raise_any_failure()
            # A worker may well be allowed to read the topic and not to create one.
            with contextlib.suppress(errors.TopicAuthorizationFailedError, errors.PolicyViolationError):
                shape = {"max.message.bytes": str(kafka_config.RECORD_BYTES)}
                await self._kafka.create_topic(self._topic, kafka_config.PARTITIONS, -1, config=shape)
            await self._kafka.subscribe([self._topic])
        async with asyncio.TaskGroup() as tasks:
            for loop in (self._keep_fetching, self._keep_committing, self._watch):
                tasks.create_task(loop())

    async def leave(self) -> None:
        """At once, so that the others take over. What could not be committed is read again, and counted once."""
        for step in (self._commit, self._app.stop):
            with contextlib.suppress(Exception):
                await asyncio.wait_for(step(), _LEAVE_SECONDS)

    async def _on_revoked(self, _app: Any, /, *_revoked: Any, **_signal: Any) -> None:
        # A fetch may outlast the rebalance, and must then take none of the next assignment's records.
        self._fetch_from.intersection_update({_NO_PARTITION})
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._commit(), _LEAVE_SECONDS)
        self.backlog = None

    async def _on_assigned(self, _app: Any, /, *arguments: Any, **_signal: Any) -> None:
        (assigned,) = arguments
        self.backlog = Backlog(sorted(tp.partition for tp in assigned))
        self._fetch_from = {_NO_PARTITION, *assigned}
        self._committed, self._ends, self._answered_at = {}, None, -math.inf
        self._app.consumer.resume_flow()
        self._app.on_rebalance_end()
        self._assigned.set()
        self.has_room.set()

    async def _keep_fetching(self) -> NoReturn:
        while True:
            backlog = self.backlog
            if not self._kafka.consumer.flow_active or (backlog and backlog.is_full):
                self.has_room.clear()
                await _wait(self.has_room, _POLL_SECONDS)
            else:  # also with no partitions yet, since it raises whatever keeps the worker out of its group
                for tp, records in (await self._kafka.getmany(self._fetch_from, _POLL_SECONDS)).items():
                    assert backlog
                    backlog.add(tp.partition, records)
                    self._fetched.set()
            if self.backlog and (ends := self._ends) is not None:
                self._ends = None
                await self._note_ends(self.backlog, ends)

    async def _note_ends(self, backlog: Backlog, ends: Mapping[int, int]) -> None:
        """Between two fetches, the consumer's position tells of the markers and gaps that came as no record."""
        with contextlib.suppress(TimeoutError, errors.IllegalStateError):  # both mean a rebalance
            for partition, end in ends.items():
                if backlog.fetched_to.get(partition) != end:
                    position = await asyncio.wait_for(
                        self._kafka.position(TP(self._topic, partition)), _SILENT_SECONDS
                    )
                    if backlog is not self.backlog:
                        return
                    backlog.fetched_to[partition] = position or 0
            self._answered_at = time.monotonic()
            backlog.note_ends(ends, self._answered_at)

    async def _keep_committing(self) -> NoReturn:
        """Asking for the partitions' ends gives the lag, and shows that the broker is there."""
        while True:
            await _wait(self._assigned, 0.5)
            self._assigned.clear()
            if backlog := self.backlog:
                ends = await self._kafka.highwaters(*(TP(self._topic, p) for p in backlog.partitions or [0]))
                if await self._commit() and backlog is self.backlog:
                    self._ends = {tp.partition: end for tp, end in ends.items() if backlog.partitions}

    async def _commit(self) -> bool:
        """False if the group has gone on without this worker."""
        offsets = self.backlog.stored_to() if self.backlog else {}
        committed = self._committed
        new = {p: offset for p, offset in offsets.items() if offset != committed.get(p)}
        if new and not await self._kafka.commit({TP(self._topic, p): offset for p, offset in new.items()}):
            return False
        committed.update(new)
        return True

    async def _watch(self) -> NoReturn:
        heard_at = time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._raise_any_failure()
            heard_at = max(heard_at, self._answered_at)
            if time.monotonic() - heard_at > self._app.conf.broker_request_timeout:
                raise TimeoutError("the brokers do not answer, or do not let the worker into its group")

    def _raise_any_failure(self) -> None:
        if failure := self._kafka.failure or self._app.crash_reason:
            raise failure


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
