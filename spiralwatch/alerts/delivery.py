"""From the outbox to the receivers: at least once, and in order within an episode."""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import Callable
from typing import NamedTuple

import anyio
import msgspec
from sqlalchemy import Connection

from spiralwatch.alerts.notification import Notification
from spiralwatch.alerts.receivers import configured_receivers
from spiralwatch.alerts.receivers.base import Receiver, Result
from spiralwatch.outbound import Endpoint
from spiralwatch.settings import Settings
from spiralwatch.store import outbox
from spiralwatch.store.database import Database, Unavailable
from spiralwatch.store.outbox import Claim
from spiralwatch.telemetry import Telemetry

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# A claim is short and is renewed while its request lasts, so that a killed worker's rows are soon free.
CLAIM_SECONDS = 4
FIRST_RETRY_SECONDS = 1.0
# From the start of one attempt to the next. The rest of 30 s is for waiting its turn.
LONGEST_GAP_SECONDS = 25
ABANDONED_AFTER_SECONDS = 86400
_MOST_AT_ONCE = 300  # requests to one receiver: enough to keep the gap for 900 rows that all hang
_LOG_EVERY_SECONDS = 60


class _Attempt(NamedTuple):
    row: Claim
    started_at: float
    ended_at: float
    notification: Notification | None  # None where there is nothing more to send
    result: Result | None


class Delivery:
    """Raises `BadSettings`."""

    def __init__(self, database: Database, settings: Settings, telemetry: Telemetry) -> None:
        self._database = database
        self._lanes = [_Lane(receiver, database, telemetry) for receiver in configured_receivers(settings)]

    def wake(self) -> None:
        """There are new rows. Thread-safe."""
        for lane in self._lanes:
            lane.wake()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for lane in self._lanes:
                tasks.create_task(lane.run())
            while True:
                with contextlib.suppress(Unavailable):
                    await anyio.to_thread.run_sync(self._remove_abandoned)
                await asyncio.sleep(3600)

    def _remove_abandoned(self) -> None:
        names = [lane.receiver.name for lane in self._lanes]
        with self._database.write() as connection:
            removed = outbox.remove_abandoned(connection, names, time.time() - ABANDONED_AFTER_SECONDS)
        if removed:
            log.warning("dropped %d notifications for receivers that are no longer configured", removed)


class _Lane:
    """One receiver's deliveries. It shares no connection, thread or limit with another's."""

    def __init__(self, receiver: Receiver, database: Database, telemetry: Telemetry) -> None:
        self.receiver = receiver
        self.wake: Callable[[], object] = lambda: None
        self._database, self._telemetry = database, telemetry
        self._thread = anyio.CapacityLimiter(1)
        self._pace = _Pace(receiver.requests_per_second, receiver.burst)
        self._claimed: set[int] = set()
        self._ended: list[_Attempt] = []  # and not yet recorded
        self._renew_at = 0.0
        self._logged: dict[str, float] = {}

    async def run(self) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._claimed = {attempt.row.id for attempt in self._ended}
        self.wake = lambda: loop.call_soon_threadsafe(woken.set)
        try:
            async with self.receiver.endpoint() as endpoint, asyncio.TaskGroup() as tasks:
                while True:
                    woken.clear()
                    for row in await self._exchange():
                        tasks.create_task(self._attempt(endpoint, row)).add_done_callback(
                            lambda _: woken.set()
                        )
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(POLL_SECONDS if self._pace.allowed() else 0.05):
                            await woken.wait()
        finally:
            self.wake = lambda: None
            with contextlib.suppress(Unavailable):  # or what was just sent would be sent again
                await anyio.to_thread.run_sync(self._transact, self._ended, set(), 0, limiter=self._thread)
                self._ended = []

    async def _exchange(self) -> list[Claim]:
        """Records the attempts that have ended, and claims the next rows."""
        ended = list(self._ended)
        busy = self._claimed - {attempt.row.id for attempt in ended}
        room = min(self._pace.allowed(), _MOST_AT_ONCE - len(busy))
        try:
            rows = await anyio.to_thread.run_sync(self._transact, ended, busy, room, limiter=self._thread)
        except Unavailable as problem:
            self._warn(str(problem))
            await asyncio.sleep(POLL_SECONDS)
            return []
        del self._ended[: len(ended)]
        self._claimed = busy | {row.id for row in rows}
        self._pace.spend(len(rows))
        return rows

    def _transact(self, ended: list[_Attempt], busy: set[int], room: int) -> list[Claim]:
        name, renew = self.receiver.name, bool(busy) and time.monotonic() >= self._renew_at
        if not ended and not renew:
            if not room:
                return []
            with self._database.read() as connection:
                if not outbox.due(connection, name, time.time(), 1, busy):
                    return []
        with self._database.write() as connection:
            outbox.take_turns(connection)
            now = time.time()
            for attempt in ended:
                self._record(connection, attempt)
            if renew:
                outbox.extend(connection, busy, now + CLAIM_SECONDS)
            rows = outbox.due(connection, name, now, room, busy)
            outbox.claim(connection, name, rows, now + CLAIM_SECONDS)
        if renew or not busy:
            self._renew_at = time.monotonic() + CLAIM_SECONDS / 4
        return rows

    def _record(self, connection: Connection, attempt: _Attempt) -> None:
        row, started_at, ended_at, notification, result = attempt
        receiver, sent_at = self.receiver, row.sent_at or ended_at
        if result and result.outcome == "retried":
            wait = max(
                _backoff_seconds(row.attempts), result.answer.retry_after_seconds if result.answer else 0
            )
            outbox.retry(connection, row, min(ended_at + wait, started_at + LONGEST_GAP_SECONDS))
        elif result and result.outcome == "sent" and notification and receiver.repeat_seconds:
            next_at = ended_at + receiver.repeat_seconds
            # The resolve may have come while this receiver was not configured, so ask the mission.
            if (
                outbox.is_announced(connection, notification.mission, row.dedup_key)
                if notification.state == "firing"
                else next_at <= sent_at + receiver.repeat_resolve_for_seconds
            ):
                outbox.repeat(connection, row, sent_at, next_at)
            else:
                outbox.remove(connection, row)
        else:
            outbox.remove(connection, row)

    async def _attempt(self, endpoint: Endpoint, row: Claim) -> None:
        started_at, notification = time.time(), None
        try:
            notification = msgspec.json.decode(row.body, type=Notification)
            result = await self.receiver.send(endpoint, notification, row.id)
        except Exception as error:  # one row must not stop the others; the error's text may hold the URL
            result = Result("retried", f"spiralwatch failed on a notification ({type(error).__name__})")
        if result.answer and result.answer.status == 429:
            self._pace.pause(
                min(max(result.answer.retry_after_seconds, FIRST_RETRY_SECONDS), LONGEST_GAP_SECONDS)
            )
        if result.outcome == "retried":
            self._warn(f"{result.said}; trying again")
        elif result.outcome == "failed":
            log.error("%s: %s; notification %s is given up", self.receiver.name, result.said, row.dedup_key)
        if result.outcome != "sent" or row.sent_at is None:
            self._telemetry.notifications.labels(self.receiver.name, result.outcome).inc()
        self._ended.append(_Attempt(row, started_at, time.time(), notification, result))

    def _warn(self, message: str) -> None:
        now = time.monotonic()
        self._logged = {text: at for text, at in self._logged.items() if now - at < _LOG_EVERY_SECONDS}
        if message not in self._logged:
            self._logged[message] = now
            log.warning("%s: %s", self.receiver.name, message)


class _Pace:
    """A token bucket, which a receiver can also ask to stand still."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second, self._burst = per_second, burst
        self._empty_at = -math.inf

    def allowed(self) -> int:
        return int(max(0, min(self._burst, (time.monotonic() - self._empty_at) * self._per_second)))

    def spend(self, requests: int) -> None:
        if requests:
            full_from = time.monotonic() - self._burst / self._per_second
            self._empty_at = max(self._empty_at, full_from) + requests / self._per_second

    def pause(self, seconds: float) -> None:
        self._empty_at = max(self._empty_at, time.monotonic() + seconds - 1 / self._per_second)


def _backoff_seconds(attempts: int) -> float:
    return min(FIRST_RETRY_SECONDS * 2.0 ** min(attempts - 1, 20), LONGEST_GAP_SECONDS) * random.uniform(
        0.5, 1
    )
