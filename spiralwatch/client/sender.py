"""A bounded buffer, and the thread that empties it. The agent's own thread never waits for the network."""

import atexit
import contextlib
import importlib
import itertools
import logging
import os
import threading
import time
import weakref
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from spiralwatch.events import BadEvent, Event
from spiralwatch.text import count, excerpt

if TYPE_CHECKING:
    from spiralwatch.client.transport import Transport

log = logging.getLogger("spiralwatch")

LINGER_S = 0.05
IDLE_S = 30  # then the thread and its connection end, until the next event
LONGEST_PAUSE_S = 5
EXIT_WAIT_S = 10
EXIT_WAIT_WHEN_DOWN_S = 2
LATE_S = 60
_THREAD = "spiralwatch-sender"
_ROUND_EVENTS = 1000
_RESERVE_BYTES = 2**20


class Stats(NamedTuple):
    waiting: int
    delivered: int
    rejected: int  # bad arguments, and events that the service refused
    dropped: int  # the buffer was full


class _Report(NamedTuple):
    data: bytes
    at: float


class Sender:
    def __init__(self, url: str | None, token: str | None, buffer_bytes: int) -> None:
        self._url, self._token, self._buffer_bytes = url, token, buffer_bytes
        self._reset()
        _senders.add(self)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[_Report] = deque()  # an event stays here until it is settled
        self._queued_bytes = 0
        self._settled = self._delivered = self._rejected = self._dropped = self._dropped_said = 0
        self._running = self._hurry = self._closing = self._gave_up = False
        self._failure: str | None = None

    @property
    def stats(self) -> Stats:
        with self._changed:
            return Stats(len(self._queue), self._delivered, self._rejected, self._dropped)

    def put(self, data: bytes, *, ends_a_wait: bool) -> None:
        # Losing the end of a wait would page someone about a gate that has long been closed.
        room_bytes = self._buffer_bytes + _RESERVE_BYTES * ends_a_wait
        with self._changed:
            if self._queued_bytes + len(data) <= room_bytes:
                self._queue.append(_Report(data, time.time()))
                self._queued_bytes += len(data)
                if not self._running:
                    threading.Thread(target=self._run, name=_THREAD, daemon=True).start()
                    self._running = True
                elif len(self._queue) == 1:
                    self._changed.notify_all()
                return
            self._dropped += 1
            first = self._dropped == self._dropped_said + 1
        if first:
            log.warning("spiralwatch: the buffer of %s is full; dropping events", count(room_bytes, "byte"))

    def reject(self, what: str, cause: object) -> None:
        with self._changed:
            self._rejected += 1
            rejected = self._rejected
        # A mistake in a loop must not flood the agent's log.
        if rejected <= 20 or rejected % 1000 == 0:
            log.warning(
                "spiralwatch: %s was not recorded: %s (%d so far)", what, excerpt(str(cause)), rejected
            )

    def flush(self, timeout_s: float, *, when_down_s: float | None = None) -> bool:
        with self._changed:
            goal = self._settled + len(self._queue)
            self._hurry = bool(self._queue)
            self._changed.notify_all()
            started = time.monotonic()
            while self._settled < goal:
                limit_s = when_down_s if self._failure and when_down_s is not None else timeout_s
                if (left_s := started + limit_s - time.monotonic()) <= 0:
                    return False
                self._changed.wait(min(left_s, 60))
            return True

    def close(self) -> bool:
        done = self.flush(EXIT_WAIT_S, when_down_s=EXIT_WAIT_WHEN_DOWN_S)
        with self._changed:
            self._closing = self._running
            self._changed.notify_all()
        return done

    def leave(self, waited_s: float) -> None:
        """At exit, once other senders have used up `waited_s` of the wait that all share."""
        if not self._gave_up and not self.flush(
            EXIT_WAIT_S - waited_s, when_down_s=EXIT_WAIT_WHEN_DOWN_S - waited_s
        ):
            self._gave_up = True
            waiting, cause = count(len(self._queue), "event"), self._failure or "no answer in time"
            log.warning("spiralwatch: exiting with %s undelivered: %s", waiting, cause)
        self._say_dropped()

    def _say_dropped(self) -> None:
        with self._changed:
            unsaid, self._dropped_said = self._dropped - self._dropped_said, self._dropped
        if unsaid:
            log.warning("spiralwatch: %s dropped while the buffer was full", count(unsaid, "event"))

    def _run(self) -> None:
        transport = None
        pause_s = 0.0
        while batch := self._next_batch(pause_s or LINGER_S):
            try:
                transport = transport or self._open()
                self._deliver(transport, batch)
                pause_s = 0
            except Exception as error:
                # Even a refused token may be put right at the service, so nothing is given up.
                self._note_failure(str(error) or repr(error))
                pause_s = min(2 * pause_s or 0.25, LONGEST_PAUSE_S)
            else:
                self._note_failure(None)
        if transport:
            transport.close()

    def _next_batch(self, pause_s: float) -> list[_Report]:
        """Empty when the thread is to end."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing, IDLE_S)
            if not self._queue:
                self._running = self._closing = False
                return []
            if self._failure or len(self._queue) < _ROUND_EVENTS:
                self._changed.wait_for(lambda: self._hurry, pause_s)
            self._hurry = False
            return list(itertools.islice(self._queue, _ROUND_EVENTS))

    def _open(self) -> "Transport":
        with _importing:
            for module in ("encodings.idna", "spiralwatch.events.documents"):
                importlib.import_module(module)
            from spiralwatch.client.transport import open_transport

            return open_transport(self._url, token=self._token)

    def _deliver(self, transport: "Transport", batch: list[_Report]) -> None:
        from spiralwatch.client.transport import DeliveryError

        decoded = list(map(_decode, batch))
        good = [(at, event) for at, event in enumerate(decoded) if not isinstance(event, BadEvent)]
        failure = None
        try:
            receipt = transport.send([event for _at, event in good], patience_s=0)
        except DeliveryError as error:
            failure, receipt = error, error.receipt
        settled = good[receipt.settled][0] if failure else len(batch)
        for problem in decoded[:settled]:
            if isinstance(problem, BadEvent):
                self.reject("an event", problem)
        for position, cause in receipt.rejected:
            event = good[position][1]
            self.reject(f"{event.__struct_config__.tag} {event.id!r}", cause)
        with self._changed:
            self._queued_bytes -= sum(len(self._queue.popleft().data) for _ in range(settled))
            self._settled += settled
            self._delivered += receipt.accepted + receipt.duplicates
            caught_up = self._queued_bytes < self._buffer_bytes / 2
            self._changed.notify_all()
        if failure:
            raise failure
        if caught_up:
            self._say_dropped()

    def _note_failure(self, failure: str | None) -> None:
        with self._changed:
            before, self._failure = self._failure, failure
            self._changed.notify_all()
        if failure and failure != before:
            log.warning("spiralwatch: keeping events to try again: %s", failure)
        elif before and not failure:
            log.warning("spiralwatch: delivering events again")


def _decode(report: _Report) -> Event | BadEvent:
    from spiralwatch.events.documents import decode_event

    event = decode_event(report.data)
    # Stamped on arrival after an outage, hours of work would look like a burst.
    if not isinstance(event, BadEvent) and event.ts is None and time.time() - report.at > LATE_S:
        event.ts = report.at
    return event


# httpx logs each request with its URL, which would fill the agent's log and may hold a password.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != _THREAD)

_senders: "weakref.WeakSet[Sender]" = weakref.WeakSet()
# A child that is forked in the middle of another thread's import waits for that module for ever.
_importing = threading.Lock()


def _leave_all() -> None:
    started = time.monotonic()
    for sender in list(_senders):
        sender.leave(time.monotonic() - started)


def _start_afresh() -> None:
    """In a forked child, which has no thread. What was waiting is the parent's to send."""
    _importing.release()
    for sender in _senders:
        sender._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire, after_in_parent=_importing.release, after_in_child=_start_afresh
    )
# The hook that `concurrent.futures` uses. Unlike `atexit`, it also runs in a `multiprocessing` child,
# and while threads can still be started. `atexit` is for what other threads report after it.
with contextlib.suppress(RuntimeError):  # first imported during shutdown
    threading._register_atexit(_leave_all)  # type: ignore[attr-defined]
atexit.register(_leave_all)
