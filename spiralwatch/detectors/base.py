"""The interface of a detector."""

from collections.abc import Iterable

import msgspec

from spiralwatch.alerts.episodes import Episodes
from spiralwatch.detectors.archive import Archive, RowKey
from spiralwatch.detectors.baseline import Baseline
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.tally import Tally
from spiralwatch.events import Criterion, Event, Gate, Marker, MemoryWrite, MissionChange, Post, SlotChange
from spiralwatch.settings import Settings


class Context(msgspec.Struct):
    settings: Settings
    baseline: Baseline
    tally: Tally  # already counts the event in hand
    alerts: Episodes
    archive: Archive
    seq: int = 0  # of the event in hand
    ts: float = 0  # its time, which may lie before that of earlier events
    clock: float = 0  # the latest time that the mission's team was active
    ended: bool = False  # declared completed, with no work since
    gate_waits: list[tuple[str, float]] = []  # by kind, for the fleet's histogram


class Detector(msgspec.Struct, omit_defaults=True):
    """A detector's fields are its state, stored as JSON with the mission. Keep them bounded.

    What grows with a mission goes into `ctx.archive`. Override only the hooks that you need.
    """

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        """The rows that the event is going to read, so that a batch can fetch them together."""
        return ()

    def admit(self, event: Event, ctx: Context) -> None:
        """Raise `BadEvent` if the event would pass a limit. Nothing has changed yet."""

    def on_event(self, event: Event, ctx: Context) -> None:
        """Any sign of life from the team, after the event's own hook. Labels and slot decisions are none."""

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None: ...

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None: ...

    def on_write(self, write: MemoryWrite, ctx: Context) -> None: ...

    def on_gate(self, gate: Gate, ctx: Context) -> None: ...

    def on_criterion(self, criterion: Criterion, ctx: Context) -> None: ...

    def on_marker(self, marker: Marker, ctx: Context) -> None: ...

    def on_slot(self, change: SlotChange, ctx: Context) -> None: ...

    def on_mission(self, change: MissionChange, ctx: Context) -> None: ...

    def on_resume(self, ctx: Context, *, completed: bool) -> None:
        """The mission had ended, by declaration or by silence, and goes on. Its alerts were resolved."""
