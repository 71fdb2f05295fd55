"""An alert is an episode: an interval of event time.

A detector may place either end in the future ("dark at 10:45 unless the gate closes", "over after 30 quiet
minutes"). Whether an alert is firing is then a lookup against any clock, so the wall clock never changes a
detector's state, and the same events give the same episodes however they are batched or delayed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import msgspec

from spiralwatch.alerts.catalog import RULES, Rule, Severity
from spiralwatch.events.times import to_datetime

NEVER = 1e18  # JSON has no infinity
MOST_OF_A_KIND = 20  # episodes of one alert that run at once: the next would tell nobody anything new


@dataclass(slots=True)
class Alert:
    id: int
    name: str
    severity: Severity
    subject: str | None
    state: Literal["firing", "resolved"]
    fired_at: datetime
    fired_at_post: int
    resolved_at: datetime | None
    summary: str
    detail: str | None
    acknowledged_at: datetime | None


class Episode(msgspec.Struct, omit_defaults=True, gc=False):
    id: int
    name: str
    severity: Severity
    start: float
    summary: str  # one line: the figure against its limit
    end: float = NEVER
    subject: str | None = None
    detail: str | None = None  # longer text, such as a notice to paste
    evidence: tuple[int, ...] = ()  # the sequence numbers of the events behind it
    posts: int | None = None  # the mission's count at the start; None until events reach that time
    scheduled: bool = False  # placed ahead of time, so an earlier release means that it never was
    # What people have been told, which is the only part that the wall clock writes.
    dedup_key: str | None = None  # set by the first notification
    announced: bool = False  # the last notification said "firing"
    muted: bool = False  # raised by recomputing, so it pages only if the team goes on
    acknowledged_at: float | None = None

    def end_given(self, mission_end: float) -> float:
        return self.end if RULES[self.name].outlives_mission else min(self.end, mission_end)

    def is_firing(self, now: float, mission_end: float) -> bool:
        return self.start <= now < self.end_given(mission_end)

    def as_alert(self, now: float, mission_end: float, posts: int) -> Alert:
        """The view of an episode that has begun and is not finished."""
        end = self.end_given(mission_end)
        return self._view(None if now < end else max(end, self.start), posts)

    def as_finished(self) -> Alert:
        return self._view(self.end, 0)

    def _view(self, end: float | None, posts: int) -> Alert:
        return Alert(
            id=self.id,
            name=self.name,
            severity=self.severity,
            subject=self.subject,
            state="firing" if end is None else "resolved",
            fired_at=to_datetime(self.start),
            fired_at_post=posts if self.posts is None else self.posts,
            resolved_at=None if end is None else to_datetime(end),
            summary=self.summary,
            detail=self.detail,
            acknowledged_at=None if self.acknowledged_at is None else to_datetime(self.acknowledged_at),
        )


class Episodes(msgspec.Struct, omit_defaults=True):
    """One mission's episodes. `key` tells apart those of one alert, such as by slot."""

    open: dict[str, Episode] = {}
    finished: list[Episode] = []  # until the commit moves them to their table
    posts: int = 0
    last_id: int = 0
    next_change: float = NEVER  # no open episode starts or ends before this

    def get(self, rule: Rule, key: str = "") -> Episode | None:
        return self.open.get(f"{rule.name}:{key}")

    def is_running(self, rule: Rule, key: str, at: float) -> bool:
        episode = self.get(rule, key)
        return episode is not None and at < episode.end

    def fire(
        self,
        rule: Rule,
        key: str,
        at: float,
        summary: str,
        *,
        until: float = NEVER,
        subject: str | None = None,
        evidence: Sequence[int] = (),
    ) -> bool:
        """Begin an episode, or prolong the one that is running. True if it begins."""
        begins = not self.is_running(rule, key, at)
        if begins:
            self.release(rule, key, at)
            if until < NEVER and sum(e.name == rule.name for e in self.open.values()) >= MOST_OF_A_KIND:
                return False
            self._add(rule, key, at, until).posts = self.posts
        episode = self.open[f"{rule.name}:{key}"]
        episode.end = max(episode.end, until)
        episode.summary, episode.subject, episode.evidence = summary, subject, tuple(evidence)
        return begins

    def schedule(self, rule: Rule, key: str, start: float, now: float) -> Episode:
        """An episode from `start` on, unless it is released first. The caller fills in its description.

        One that has begun by `now` carries on if `start` has passed too. Otherwise it ends now.
        """
        episode = self.get(rule, key)
        if (
            episode is not None
            and start > max(now, episode.start)
            and (episode.start <= now or episode.dedup_key)
        ):
            self.release(rule, key, now)
            episode = None
        if episode is None:
            episode = self._add(rule, key, start, NEVER)
            episode.scheduled = True
        elif episode.start > now and not episode.dedup_key:
            episode.start, episode.posts = start, None
            self.next_change = min(self.next_change, start)
        if episode.posts is None and episode.start <= now:
            episode.posts = self.posts
        return episode

    def release(self, rule: Rule, key: str, at: float) -> None:
        if self.get(rule, key) is not None:
            self._finish(f"{rule.name}:{key}", at)

    def end_with_mission(self, at: float) -> None:
        for name in [name for name, e in self.open.items() if not RULES[e.name].outlives_mission]:
            self._finish(name, at)

    def advance(self, now: float) -> None:
        """Event time has reached `now`."""
        self.next_change = NEVER
        for name, episode in list(self.open.items()):
            if episode.posts is None and episode.start <= now:
                episode.posts = self.posts
            if episode.end <= now:
                self._finish(name, now)
            else:
                change = episode.start if episode.posts is None else episode.end
                self.next_change = min(self.next_change, change)

    def next_change_after(self, now: float) -> float:
        return min((t for e in self.open.values() for t in (e.start, e.end) if t > now), default=math.inf)

    def _add(self, rule: Rule, key: str, start: float, end: float) -> Episode:
        self.last_id += 1
        self.next_change = min(self.next_change, start)
        episode = Episode(self.last_id, rule.name, rule.severity, start, "", end)
        self.open[f"{rule.name}:{key}"] = episode
        return episode

    def _finish(self, name: str, at: float) -> None:
        episode = self.open.pop(name)
        if episode.scheduled and at <= episode.start and not episode.dedup_key:
            return
        episode.end = max(episode.start, min(episode.end, at))
        if episode.posts is None:
            episode.posts = self.posts
        self.finished.append(episode)
