"""Quix Streams running spiralwatch's decoder and detectors, and storing the events once each, durably.

It is written to be as fast as it can: state stays in memory and is saved with the events, with no RocksDB,
changelog or SQLAlchemy. It serves no HTTP, pages nobody, and cannot share a mission with another writer.
"""

import gc
import sqlite3
import sys

import msgspec
from quixstreams import Application
from quixstreams.sinks import BaseSink

from spiralwatch.detectors.archive import Archive
from spiralwatch.detectors.baseline import choose_baseline
from spiralwatch.detectors.mission import Mission, Runner
from spiralwatch.events.documents import decode_event
from spiralwatch.settings import Settings

bootstrap, topic, folder = sys.argv[1:]
settings = Settings()
runners = {}
encode = msgspec.json.Encoder().encode


def detect(value):
    event = decode_event(value)
    if (runner := runners.get(event.mission)) is None:
        mission = Mission(event.mission, choose_baseline(settings, []))
        runner = runners[event.mission] = Runner(mission, Archive(), settings)
    record = runner.apply(event, event.ts).record
    return event.mission, event.id, record and encode(record), value


class Store(BaseSink):
    def __init__(self):
        super().__init__()
        self.rows = []
        self.database = sqlite3.connect(f"{folder}/quix.db")
        self.database.executescript(
            "PRAGMA page_size=8192; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-16000;"
            "PRAGMA wal_autocheckpoint=5000;"
            "CREATE TABLE events (mission, id, record, body, UNIQUE (mission, id));"
            "CREATE TABLE missions (name PRIMARY KEY, state)"
        )

    def add(self, value, **_record):
        self.rows.append(value)

    def flush(self):
        states = [(name, encode(runners[name].mission)) for name in {row[0] for row in self.rows}]
        with self.database:
            self.database.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", self.rows)
            self.database.executemany("INSERT OR REPLACE INTO missions VALUES (?, ?)", states)
        self.rows = []


app = Application(
    bootstrap,
    consumer_group=folder.rpartition("/")[2],
    auto_offset_reset="earliest",
    commit_interval=0.5,  # a page is due within a second
    consumer_poll_timeout=0.05,
    consumer_extra_config={"enable.metrics.push": False, "fetch.queue.backoff.ms": 10},
    producer_extra_config={"enable.metrics.push": False},
    state_dir=f"{folder}/state",
    loglevel="WARNING",
)
app.dataframe(app.topic(topic, value_deserializer="bytes")).apply(detect).sink(Store())
gc.freeze()
gc.set_threshold(20_000)  # as spiralwatch does
app.run()
