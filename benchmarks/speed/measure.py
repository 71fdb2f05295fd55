"""Taking figures, the same way for spiralwatch and for its peers."""

import contextlib
import os
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import Server

_WARM_UP = 0.1  # of the events: starting and joining the group are not throughput
_STALLED_S = 120


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""


class Rate(NamedTuple):
    per_second: float
    cpu_us: float  # an event, in the process that is measured

    def __str__(self):
        return f"{self.per_second:,.0f} a second ({self.cpu_us:,.0f} µs of CPU each)"


def median_rate(rates):
    return sorted(rates)[len(rates) // 2]


def rate(pid, count_stored, total):
    """Watches a process work through `total` events. `count_stored()` says how far it is."""
    process, first = psutil.Process(pid), None
    last_count, moved_at = 0, time.perf_counter()
    while True:
        count, now = count_stored(), time.perf_counter()
        if count != last_count:
            last_count, moved_at = count, now
            sample = count, now, sum(process.cpu_times()[:2])
            if count >= total:
                assert count == total and first, f"{count:,} of {total:,} events, or too few to time"
                events, seconds, cpu_s = (after - before for before, after in zip(first, sample, strict=True))
                return Rate(events / seconds, 1e6 * cpu_s / events)
            if first is None and count >= total * _WARM_UP:
                first = sample
        assert now - moved_at < _STALLED_S, f"stalled at {count:,} of {total:,} events"
        time.sleep(0.02)


def sqlite_number(path, query):
    """0 until the database and its table are there."""
    try:
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
            return connection.execute(query).fetchone()[0] or 0
    except sqlite3.OperationalError:
        return 0


@contextlib.contextmanager
def on_one_core():
    """A process that is started inside stays on one core. The broker and the sender have the others."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="spiralwatch-speed-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def service(*, one_core=False, **settings):
    """`spiralwatch serve` on a new SQLite file, with `.count_stored()`."""
    with scratch() as folder:
        server = Server(**{"database": f"sqlite:///{folder}/s.db"} | settings)
        server.count_stored = lambda: sqlite_number(folder / "s.db", "SELECT max(rowid) FROM events")
        with contextlib.closing(server):
            with on_one_core() if one_core else contextlib.nullcontext():
                server.start()
            yield server


def post_body(http, body):
    receipt = http.post("/v1/events", content=body).raise_for_status().json()
    assert not receipt["rejected"] and not receipt["duplicates"], receipt


def seconds(call, *args):
    began = time.perf_counter()
    call(*args)
    return time.perf_counter() - began


def resident_mb(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def in_ms(times):
    """With too few for a 99th percentile, the longest."""
    median, ordered = 1000 * statistics.median(times), sorted(times)
    name, worst = ("p99", ordered[int(0.99 * len(times))]) if len(times) >= 200 else ("longest", ordered[-1])
    return f"median {median:,.1f} ms, {name} {1000 * worst:,.1f} ms (n = {len(times):,})"
