"""One mission's state, and the one function that applies an event to it."""

import copy
from collections.abc import Iterator

import msgspec
from msgspec import field

from spiralwatch import limits
from spiralwatch.alerts.episodes import Episodes
from spiralwatch.classify.reading import Reading
from spiralwatch.detectors.archive import Archive, Entry, RowKey, Space
from spiralwatch.detectors.base import Context
from spiralwatch.detectors.baseline import Baseline
from spiralwatch.detectors.links import link
from spiralwatch.detectors.posts import PostRecord, apply_label, ref_of, set_first_verdict
from spiralwatch.detectors.registry import NEEDS, Detectors, Hooks
from spiralwatch.detectors.tally import Tally
from spiralwatch.events import (
    BadEvent,
    Criterion,
    Event,
    Gate,
    Label,
    Marker,
    MemoryWrite,
    MissionChange,
    Post,
    SlotChange,
)
from spiralwatch.settings import Settings

ENDS_AFTER_SECONDS = 3 * 86400  # of silence: most sources never say `completed`
EARLY_LABELS = Space("early labels", list[Label])
_HOOKS = {
    MemoryWrite: "on_write",
    Gate: "on_gate",
    Criterion: "on_criterion",
    Marker: "on_marker",
    SlotChange: "on_slot",
    MissionChange: "on_mission",
}


class Mission(msgspec.Struct, omit_defaults=True):
    """A function of the mission's events and its baseline alone, but for what people were told of its alerts."""

    name: str
    baseline: Baseline
    events: int = 0
    started_at: float | None = None
    clock: float = 0  # the latest time that the team was active
    latest_at: float = 0  # of any event, people's too
    completed_at: float | None = None
    labels: dict[str, str] = {}
    early_labels: int = 0  # posts that have a label and have not arrived
    tally: Tally = field(default_factory=Tally)
    episodes: Episodes = field(default_factory=Episodes)
    detectors: Detectors = field(default_factory=Detectors)

    @property
    def ends_at(self) -> float:
        """When it ended, or will if nothing more arrives."""
        return self.clock + ENDS_AFTER_SECONDS if self.completed_at is None else self.completed_at


def rows_needed(event: Event) -> Iterator[RowKey]:
    for needs in NEEDS:
        yield from needs(event)


def refs_needed(event: Event) -> tuple[str | None, ...]:
    """The earlier events that this one names."""
    if type(event) is Post:
        return event.reply_to, event.supersedes
    return (event.post,) if type(event) is Label else ()


class Runner:
    """Applies events to a mission, in order of arrival."""

    def __init__(self, mission: Mission, archive: Archive, settings: Settings) -> None:
        self.mission = mission
        self.ctx = Context(settings, mission.baseline, mission.tally, mission.episodes, archive)
        self.ctx.clock, self.ctx.ended = mission.clock, mission.completed_at is not None
        self._hooks = Hooks(mission.detectors)

    def apply(self, event: Event, ts: float, reading: Reading | None = None) -> Entry:
        """Raises `BadEvent`, with nothing changed, for an event past one of the mission's limits."""
        mission, ctx, hooks = self.mission, self.ctx, self._hooks
        for admit in hooks["admit"]:
            admit(event, ctx)
        if type(event) is MissionChange and len(mission.labels | event.labels) > limits.MISSION_LABELS:
            raise BadEvent(f"a mission has at most {limits.MISSION_LABELS} labels")
        if type(event) is Label and (named := ctx.archive.entry(event.post)) and not named.record:
            raise BadEvent(f"`post` names {event.post!r}, which is not a post")
        mission.events += 1
        ctx.seq, ctx.ts = mission.events, ts
        if ts > mission.latest_at:
            mission.latest_at = ts
        from_team = type(event) is not Label and type(event) is not SlotChange
        if from_team:
            self._pass_time(event)
        record = None
        if type(event) is Post:
            record = self._post(event, reading)
        elif type(event) is Label:
            self._label(event)
        entry = Entry(ctx.seq, ts, event, record)
        ctx.archive.add(entry)
        if name := _HOOKS.get(type(event)):
            for hook in hooks[name]:
                hook(event, ctx)
        if type(event) is MissionChange:
            self._change(event)
        if from_team:
            for hook in hooks["on_event"]:
                hook(event, ctx)
        if record and mission.early_labels:
            self._catch_up_with_labels(record.ref)
        return entry

    def _pass_time(self, event: Event) -> None:
        mission, ctx = self.mission, self.ctx
        if mission.started_at is None:
            mission.started_at = mission.clock = ctx.ts
        was_silent = mission.completed_at is None and ctx.ts >= mission.clock + ENDS_AFTER_SECONDS
        if was_silent:
            mission.episodes.end_with_mission(mission.ends_at)
        if ctx.ts >= mission.episodes.next_change:
            mission.episodes.advance(ctx.ts)
        if ctx.ts > mission.clock:
            mission.clock = ctx.ts
        ctx.clock = mission.clock
        if was_silent or (
            mission.completed_at is not None and _resumes(event, ctx.ts > mission.completed_at)
        ):
            mission.completed_at, ctx.ended = None, False
            for hook in self._hooks["on_resume"]:
                hook(ctx, completed=not was_silent)

    def _change(self, change: MissionChange) -> None:
        mission = self.mission
        mission.labels.update(change.labels)
        if change.state == "completed" and mission.completed_at is None:
            mission.completed_at, self.ctx.ended = mission.clock, True
            mission.episodes.end_with_mission(mission.clock)

    def _post(self, post: Post, reading: Reading | None) -> PostRecord:
        mission, ctx, tally = self.mission, self.ctx, self.mission.tally
        mission.episodes.posts = tally.posts = tally.posts + 1
        record = PostRecord(
            ref_of(post, ctx.seq), ctx.seq, tally.posts, ctx.ts, post.agent, post.role == "human", post.kind,
            post.channel, post.thread,
        )  # fmt: skip
        if post.reply_to and not post.thread:
            answered = ctx.archive.post(post.reply_to)
            record.thread = (answered and answered.thread) or post.reply_to
        set_first_verdict(record, post, reading)
        if record.concession or record.revision != "none":
            link(record, post, ctx.archive, mission.detectors.agents.by_name)
        if reading is None or not reading.unread:
            tally.add_read(record)
        for hook in self._hooks["on_post"]:
            hook(post, record, ctx)
        return record

    def _label(self, label: Label) -> None:
        mission, ctx = self.mission, self.ctx
        entry = ctx.archive.entry(label.post)
        if entry is None:
            waiting = ctx.archive.get(EARLY_LABELS, label.post) or []
            mission.early_labels += not waiting
            ctx.archive.put(EARLY_LABELS, label.post, [*waiting[-9:], label])
            return
        record, post = entry.record, entry.event
        assert record and isinstance(post, Post)
        before = copy.copy(record)
        apply_label(record, label)
        if record == before:
            return
        if (record.revision, record.target, record.concession) != (
            before.revision,
            before.target,
            before.concession,
        ):
            link(record, post, ctx.archive, mission.detectors.agents.by_name)
        if record.position is not None:
            mission.tally.count(before, -1)
            mission.tally.count(record, 1)
        elif record.revision_by != "classifier":  # somebody could read it after all
            mission.tally.add_read(record)
        ctx.archive.relabelled[record.seq] = record
        for hook in self._hooks["on_relabel"]:
            hook(post, before, record, ctx)

    def _catch_up_with_labels(self, ref: str) -> None:
        if waiting := self.ctx.archive.get(EARLY_LABELS, ref):
            self.ctx.archive.put(EARLY_LABELS, ref, None)
            self.mission.early_labels -= 1
            for label in waiting:
                self._label(label)


def _resumes(event: Event, is_later: bool) -> bool:
    """New work reopens a completed mission. A straggler, or a gate being closed, does not."""
    if type(event) is MissionChange:
        return event.state == "started"
    return is_later and (
        isinstance(event, Post | MemoryWrite) or (type(event) is Gate and event.state == "opened")
    )
