"""Answers questions about stored missions, for the API, the pages and the terminal alike."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec
from sqlalchemy import Connection

from spiralwatch.alerts.catalog import STATUSES, Status
from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.reversals import SLOTS
from spiralwatch.detectors.timeline import Point
from spiralwatch.errors import SpiralwatchError
from spiralwatch.health import comparison
from spiralwatch.health.evidence import (
    Concession,
    Evidence,
    LedgerPage,
    PostPage,
    PostView,
    SlotHistory,
    evidence_from,
    post_view,
)
from spiralwatch.health.summary import LISTED_EPISODES, FleetPage, Summary, summarise
from spiralwatch.settings import Settings
from spiralwatch.store import reads, tables
from spiralwatch.store.archive import SqlArchive
from spiralwatch.store.database import Database
from spiralwatch.store.reads import Stored
from spiralwatch.suspects.results import Suspects
from spiralwatch.suspects.search import Searcher

PostFilter = Literal["all", "revisions", "concessions", "unread"]
_MARKS = {"all": 0, "revisions": tables.REVISION, "concessions": tables.CONCESSION, "unread": tables.UNREAD}


class NotFound(SpiralwatchError):
    """The message says what."""


def no_such_mission(name: str) -> NotFound:
    return NotFound(f"there is no mission named {name!r}")


class BadCursor(SpiralwatchError):
    pass


class Reader:
    def __init__(self, database: Database, settings: Settings, clock: Callable[[], float] | None) -> None:
        """With no clock, each mission is read at its own latest time."""
        self.database = database
        self.settings = settings
        self._clock = clock
        self._searcher = Searcher()

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[tuple[Connection, Stored]]:
        with self.database.read() as connection:
            if (stored := reads.find_mission(connection, name)) is None:
                raise no_such_mission(name)
            yield connection, stored

    def has(self, name: str) -> bool:
        with self.database.read() as connection:
            return reads.find_mission(connection, name) is not None

    def summary(self, name: str) -> Summary:
        with self.open(name) as (connection, stored):
            (summary,) = self._summaries(connection, [stored])
            if summary.memory.suspected is None:
                summary.memory.suspected = self._searcher.slots_if_quick(connection, stored)
            return summary

    def fleet(self, limit: int = 50, cursor: str | None = None) -> FleetPage:
        with self.database.read() as connection:
            found = reads.worst_missions(connection, limit + 1, _parse_cursor(cursor) if cursor else None)
            last = found[limit - 1] if len(found) > limit else None
            return FleetPage(self._summaries(connection, found[:limit]), last and f"{last.rank!r}_{last.id}")

    def counts(self) -> dict[Status, int]:
        with self.database.read() as connection:
            by_level = reads.count_by_level(connection)
        return {status: by_level.get(level, 0) for level, status in enumerate(STATUSES)}

    def timeline(self, name: str) -> list[Point]:
        with self.open(name) as (_connection, stored):
            return stored.mission.detectors.timeline.points(stored.mission.tally)

    def posts(
        self, name: str, only: PostFilter = "all", limit: int = 50, before: int | None = None
    ) -> PostPage:
        with self.open(name) as (connection, stored):
            entries, following = _page(connection, stored, only, limit, before)
        return PostPage([post_view(entry) for entry in entries], following)

    def evidence(self, name: str, alert_id: int, latest: int = 0) -> Evidence:
        """With `latest`, only that many events are loaded: a value can be megabytes."""
        with self.open(name) as (connection, stored):
            if (episode := reads.find_episode(connection, stored, alert_id)) is None:
                raise NotFound(f"the mission has no alert {alert_id}")
            return evidence_from(reads.entries_at(connection, stored.id, episode.evidence[-latest:]))

    def slot(self, name: str, slot: str, latest: int = 0) -> SlotHistory:
        """With `latest`, only that many of its values."""
        with self.open(name) as (connection, stored):
            if (row := SqlArchive(connection, stored.id).get(SLOTS, slot)) is None:
                raise NotFound(f"the mission has no slot named {slot!r}")
            seqs = [version.seq for version in row.latest[-latest:]]
            entries = reads.entries_at(connection, stored.id, seqs)
        exempt = row.is_exempt(slot, self.settings)
        return SlotHistory(slot, exempt, row.reversals, row.contested, evidence_from(entries).writes)

    def ledger(self, name: str, limit: int = 50, before: int | None = None) -> LedgerPage:
        with self.open(name) as (connection, stored):
            archive = SqlArchive(connection, stored.id)

            def named(ref: str | None) -> PostView | None:
                entry = archive.entry(ref) if ref else None
                return post_view(entry) if entry and entry.record else None

            entries, following = _page(connection, stored, "concessions", limit, before)
            concessions = [
                Concession(post_view(entry), named(record.claim), named(record.prompt), _is_certain(entry))
                for entry in entries
                if (record := entry.record)
            ]
        return LedgerPage(concessions, following)

    def suspects(self, name: str) -> Suspects:
        with self.open(name) as (connection, stored):
            return self._searcher.suspects(connection, stored)

    def distribution(self) -> comparison.Distribution:
        return comparison.distribution(self._fleet_counts())

    def compare(self, a: str, b: str) -> comparison.Comparison:
        return comparison.compare(self.summary(a), self.summary(b), self.distribution())

    def groups(self, label: str) -> comparison.Grouping:
        return comparison.group_by(label, self._fleet_counts())

    def _fleet_counts(self) -> list[comparison.Counts]:
        with self.database.read() as connection:
            rows = reads.mission_counts(connection)
        return [
            comparison.Counts._make((*row[:-1], msgspec.json.decode(row.labels or b"{}"))) for row in rows
        ]

    def _summaries(self, connection: Connection, missions: list[Stored]) -> list[Summary]:
        finished = reads.finished_episodes(connection, missions, LISTED_EPISODES)
        return [
            summarise(
                stored.mission,
                finished[stored.id],
                self._clock() if self._clock else stored.mission.latest_at,
                self.settings,
                stored.silenced_until,
            )
            for stored in missions
        ]


def _page(
    connection: Connection, stored: Stored, only: PostFilter, limit: int, before: int | None
) -> tuple[list[Entry], int | None]:
    entries = reads.latest_entries(connection, stored.id, limit + 1, before=before, marks=_MARKS[only])
    return entries[:limit], entries[limit - 1].seq if len(entries) > limit else None


def _is_certain(entry: Entry) -> bool:
    return bool(getattr(entry.event, "supersedes", None) or (entry.record and entry.record.revises))


def _parse_cursor(cursor: str) -> tuple[float, int]:
    try:
        rank, mission_id = cursor.split("_")
        return float(rank), min(abs(int(mission_id)), 2**62)
    except ValueError:
        raise BadCursor("`cursor` must be the `next` of an earlier answer") from None
