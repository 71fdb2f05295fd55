"""One transaction over some missions. Nothing is cached between two, so a failed commit leaves no trace."""

from collections.abc import Collection
from typing import Any

import msgspec
from sqlalchemy import Connection

from spiralwatch.alerts.episodes import Alert, Episode
from spiralwatch.alerts.notification import routes
from spiralwatch.classify.reading import Classifier, Reading
from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.baseline import LATEST_MISSIONS, LEAST_POSTS, Baseline, choose_baseline
from spiralwatch.detectors.mission import Mission, Runner
from spiralwatch.detectors.posts import needs_reading
from spiralwatch.events import BadEvent, Event, Post, encode_event
from spiralwatch.health.summary import severity_level
from spiralwatch.pipeline import paging
from spiralwatch.settings import Settings
from spiralwatch.store import missions as stored
from spiralwatch.store import tables
from spiralwatch.store.archive import SqlArchive, encode, save_changes, save_events
from spiralwatch.store.database import AnyRow


class Held:
    """A mission that a transaction has locked."""

    def __init__(self, connection: Connection, row: AnyRow, settings: Settings) -> None:
        self.id, self.name, state, *paging_columns = row
        self.paging = stored.Paging(*paging_columns)
        self.archive = SqlArchive(connection, self.id, before=None if state else 1)
        # A new mission gets its state with its first event, whose time decides its baseline.
        self.runner = state and Runner(stored.load_mission(state), self.archive, settings)
        self.clock_before: float = self.runner.mission.clock if self.runner else 0
        self.more_follows: bool | None = None  # as its last event in this transaction says

    id: int
    name: str
    runner: Runner | None

    @property
    def mission(self) -> Mission:
        assert self.runner
        return self.runner.mission


class Work:
    def __init__(
        self, connection: Connection, settings: Settings, classifier: Classifier, fleet_uid: str, now: float
    ) -> None:
        self.connection = connection
        self.settings = settings
        self.now = now
        self.held: dict[str, Held] = {}
        self.appended: list[tuple[Held, Entry]] = []
        self.notified = False
        self._classifier = classifier
        self._fleet_uid = fleet_uid
        self._ended: dict[int, tuple[float, bool, float]] | None = None
        self._changed: set[Held] = set()  # since `_ended` was brought up to date
        self._baselines: dict[tuple[float, ...], Baseline] = {}
        self._outbox: list[dict[str, Any]] = []

    def lock(self, names: Collection[str], *, create: bool = False) -> None:
        """Other workers wait for these missions until the transaction ends."""
        for name, row in stored.lock_missions(
            self.connection, set(names) - self.held.keys(), create=create
        ).items():
            self.held[name] = held = Held(self.connection, row, self.settings)
            self._changed.add(held)

    def find(self, name: str) -> Held | None:
        self.lock([name] if "\0" not in name else [])
        return self.held.get(name)

    def append(
        self,
        event: Event,
        *,
        arrived_at: float | None = None,
        origin: str | None = None,
        reading: Reading | None = None,
    ) -> Entry | None:
        """Add an event to its mission's log. None for a duplicate; raises `BadEvent`."""
        if event.mission not in self.held:
            self.lock([event.mission], create=True)
        held = self.held[event.mission]
        held.more_follows = event.more_follows
        if event.more_follows:  # which says how it was sent, so it is neither stored nor compared
            event = msgspec.structs.replace(event, more_follows=False)
        if event.ts is not None and event.ts > self.now:
            event = msgspec.structs.replace(event, ts=None)
        if event.id is not None:
            if (earlier := held.archive.entry(event.id)) and earlier.event.id == event.id:
                _require_same(earlier.event, event)
                return None
        elif origin in held.archive.origins:
            return None
        ts = min(arrived_at or self.now, self.now) if event.ts is None else event.ts
        if reading is None and type(event) is Post and needs_reading(event):
            (reading,) = self._classifier.read([event.text])
        runner = held.runner or self.start(held, ts)
        entry = runner.apply(event, ts, reading)
        if origin is not None and event.id is None:
            held.archive.note_origin(entry.seq, origin)
        self.appended.append((held, entry))
        self._changed.add(held)
        return entry

    def start(self, held: Held, at: float) -> Runner:
        """Give a mission an empty state, and the baseline that it keeps."""
        held.runner = Runner(Mission(held.name, self._baseline(held, at)), held.archive, self.settings)
        return held.runner

    def notify(
        self, mission: Mission, episode: Episode, alert: Alert, *, acknowledgement: bool = False
    ) -> None:
        wanted = [
            route for route in routes(self.settings) if route.takes_acknowledgements or not acknowledgement
        ]
        if wanted:
            message = paging.notification(mission, episode, alert, self.now, self.settings)
            row = {
                "dedup_key": message.dedup_key,
                "body": encode(message),
                "created_at": self.now,
                "due_at": self.now,
            }
            self._outbox += [row | {"receiver": route.receiver} for route in wanted if route.wants(message)]

    def save(self, *, behind: bool = False) -> None:
        """`behind`: these events come from a backlog, whose rest may undo what they show."""
        connection = self.connection
        for name, held in list(self.held.items()):
            if held.runner is None or not held.mission.events:  # its only events were refused
                stored.delete_mission(connection, self.held.pop(name).id)
        everyone = list(self.held.values())
        # 1. The log, and the rows that the detectors changed.
        archives = [held.archive for held in everyone]
        save_events(connection, archives)
        save_changes(connection, archives)
        if self.settings.judge:
            self._queue_for_the_judge()
        # 2. What people have to be told.
        for held in everyone:
            self._page(held, behind)
        if self._outbox:
            connection.execute(tables.outbox.insert(), self._outbox)
            self.notified = True
        # 3. Finished episodes leave the state, which is saved last.
        stored.save_episodes(
            connection, [(held.id, e) for held in everyone for e in held.mission.episodes.finished]
        )
        stored.save_missions(connection, [self._columns(held) for held in everyone])

    def _baseline(self, new: Held, at: float) -> Baseline:
        if self._ended is None:
            self._ended = stored.ended_shares(self.connection, self.now)
        ended = self._ended
        for held in self._changed:  # as they stand at this event, so that batching changes nothing
            ended.pop(held.id, None)
            if held.runner and (mission := held.runner.mission).tally.read >= LEAST_POSTS:
                completed = mission.completed_at is not None
                if completed or mission.ends_at <= self.now:
                    ended[held.id] = mission.ends_at, completed, mission.tally.share or 0
        self._changed.clear()
        ended.pop(new.id, None)
        latest = sorted(row for row in ended.values() if row[1] or row[0] <= at)[-LATEST_MISSIONS:]
        shares = tuple(share for _ends_at, _completed, share in latest)
        if shares not in self._baselines:
            self._baselines[shares] = choose_baseline(self.settings, shares)
        return self._baselines[shares]

    def _queue_for_the_judge(self) -> None:
        times = {"created_at": self.now, "due_at": self.now}
        queued = [
            {"mission_id": held.id, "seq": seq, "confidence": record.confidence or 0} | times
            for held, (seq, _ts, _event, record) in self.appended
            if record and record.is_for_the_judge(self.settings.judge_min_confidence)
        ]
        if queued:
            self.connection.execute(tables.judge_queue.insert(), queued)

    def _page(self, held: Held, behind: bool) -> None:
        mission, state = held.mission, held.paging
        now = max(self.now, mission.clock)
        if held.archive.added:
            wait = paging.REPLAY_HOLD_SECONDS if held.more_follows else paging.HOLD_SECONDS * behind
            paging.note_arrival(mission, state, held.clock_before, now, wait_seconds=wait)
        elif held.more_follows is False:  # a replay may end in an event that was stored before
            state.held_until = min(state.held_until, now + paging.HOLD_SECONDS)
        if state.held_until <= now:
            state.held_until = 0
        for episode, alert in paging.news(mission, state, now, self._fleet_uid):
            self.notify(mission, episode, alert)

    def _columns(self, held: Held) -> stored.Columns:
        mission, state, tally = held.mission, held.paging, held.mission.tally
        now = max(self.now, mission.clock)
        mission.episodes.finished = []
        level = severity_level(mission, now)
        return stored.Columns(
            mission_id=held.id,
            state=encode(mission),
            arrived_at=state.arrived_at,
            from_kafka=state.from_kafka,
            held_until=state.held_until,
            silenced_until=state.silenced_until,
            wake_at=paging.wake_at(mission, state, now),
            level=level,
            rank=paging.rank(mission, level, now),
            exported_until=paging.exported_until(mission, now, self.settings),
            ends_at=mission.ends_at,
            completed=mission.completed_at is not None,
            posts=tally.posts,
            read=tally.read,
            revisions=tally.revisions,
            criteria=mission.detectors.corrections.criteria,
            active_hours=mission.detectors.activity.hours,
            labels=encode(mission.labels) if mission.labels else None,
        )


def _require_same(stored_event: Event, event: Event) -> None:
    """A copy that leaves out its time is still a copy."""
    if stored_event.ts is None or event.ts is None:
        event = msgspec.structs.replace(event, ts=stored_event.ts)
    if encode_event(stored_event) != encode_event(event):
        fields = ("__class__", *event.__struct_fields__)
        differs = next((f for f in fields if getattr(stored_event, f, None) != getattr(event, f)), "value")
        raise BadEvent(
            f"the id {event.id!r} is already used by a different event"
            f" (its `{differs.replace('__class__', 'type')}` differs); give each event its own id"
        )
