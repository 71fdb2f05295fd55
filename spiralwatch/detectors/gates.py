"""How long gates wait, and `GateDark`. A mission's dark gates make one episode, and so one page."""

import heapq
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

import msgspec

from spiralwatch import limits
from spiralwatch.alerts.catalog import GATE_DARK
from spiralwatch.detectors.agents import Agent
from spiralwatch.detectors.archive import RowKey, Space
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.figures import bump
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.shifts import Shift, burstiness_of, shift_at
from spiralwatch.detectors.tally import Split, Tally
from spiralwatch.events import BadEvent, Event, Gate, Post
from spiralwatch.events.times import format_duration, to_datetime

OTHER = "other"
MOST_KINDS = 20
LATEST_WAITS = 500  # of each kind, for the median
LISTED_GATES = 20
OVERTAKING_SECONDS = 5  # how far a close can get ahead of its open, where arrival is all the time there is


@dataclass(slots=True)
class GateWait:
    gate: str
    kind: str
    blocking: bool
    open: bool
    dark: bool
    opened_at: datetime
    wait_seconds: float
    agent: str | None
    waits_on: str | None
    quiet_seconds: float | None  # how long the agent that it names has been silent, if that is unusually long


@dataclass(slots=True)
class KindSummary:
    open: int
    closed: int
    dark: int  # open or closed, that waited past their limit
    dark_open: int
    median_wait_seconds: float | None
    longest_wait_seconds: float | None  # open ones included
    outcomes: dict[str, int]


@dataclass(slots=True)
class GateSummary:
    open: int
    closed: int
    oldest_open_seconds: float | None
    median_wait_seconds: float | None
    by_kind: dict[str, KindSummary]
    longest: list[GateWait]  # those that are open, and the closed ones that were dark
    since_first_dark: Shift | None  # the share before and after the first dark gate opened


class _Wait(msgspec.Struct, omit_defaults=True, gc=False):
    gate: str
    kind: str
    opened_at: float
    dark_at: float
    seq: int
    split: Split
    blocking: bool = True
    agent: str | None = None
    waits_on: str | None = None
    closed_at: float | None = None

    def seconds(self, now: float) -> float:
        return round(max(0, (now if self.closed_at is None else self.closed_at) - self.opened_at), 3)

    def is_dark(self, now: float) -> bool:
        return self.dark_at <= (now if self.closed_at is None else self.closed_at)


class _Kind(msgspec.Struct, omit_defaults=True):
    closed: int = 0
    dark: int = 0
    longest_seconds: float = 0
    waits: list[float] = []
    outcomes: dict[str, int] = {}


class _LastClose(msgspec.Struct, omit_defaults=True):
    at: float
    opened_at: float | None  # None while its open has not arrived
    stated: bool = True
    outcome: str | None = None

    def overtook(self, opened: Gate, ts: float) -> bool:
        if self.stated and opened.ts is not None:
            return ts <= self.at
        # Sources cancel a gate as a precaution, just before they may open it.
        return self.outcome != "cancelled" and ts <= self.at + OVERTAKING_SECONDS


LAST_CLOSE = Space("gate", _LastClose)


class Gates(Detector):
    open: dict[str, _Wait] = {}
    kinds: dict[str, _Kind] = {}
    longest_dark: list[_Wait] = []  # closed ones
    first_dark: _Wait | None = None  # among the closed ones

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        return [(LAST_CLOSE, event.gate)] if type(event) is Gate else ()

    def admit(self, event: Event, ctx: Context) -> None:
        full = len(self.open) >= limits.OPEN_GATES
        if full and type(event) is Gate and event.state == "opened" and event.gate not in self.open:
            raise BadEvent(f"the mission already has the limit of {limits.OPEN_GATES:,} open gates")

    def on_gate(self, gate: Gate, ctx: Context) -> None:
        if gate.state == "opened":
            if gate.gate not in self.open:  # asking again does not restart the wait
                self._open(gate, ctx)
        elif wait := self.open.pop(gate.gate, None):
            self._close(wait, ctx.ts, gate.outcome, ctx)
            episode = ctx.alerts.get(GATE_DARK, _key(wait.blocking))
            if episode and episode.subject == wait.gate:
                self._watch_longest(wait.blocking, ctx)
        elif not (last := ctx.archive.get(LAST_CLOSE, gate.gate)) or (
            gate.ts is not None and last.at != ctx.ts
        ):
            # Ahead of its open. Any other close with no open is one that was sent twice.
            ctx.archive.put(
                LAST_CLOSE, gate.gate, _LastClose(ctx.ts, None, gate.ts is not None, gate.outcome)
            )

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        for wait in (*self.open.values(), self.first_dark):
            if wait:
                wait.split.relabel(before, after)

    def on_resume(self, ctx: Context, *, completed: bool) -> None:
        if completed:
            self.open.clear()  # nobody is waiting for these any more
        for blocking in (True, False):
            self._watch_longest(blocking, ctx, not_before=ctx.ts)

    def _open(self, gate: Gate, ctx: Context) -> None:
        kind = gate.kind or OTHER
        by_kind = ctx.settings.gate_dark_minutes_by_kind
        dark_at = ctx.ts + 60 * by_kind.get(kind, ctx.settings.gate_dark_minutes)
        if kind not in self.kinds:
            kind = kind if len(self.kinds) < MOST_KINDS else OTHER
            self.kinds.setdefault(kind, _Kind())
        split = ctx.tally.split()
        wait = _Wait(
            gate.gate, kind, ctx.ts, dark_at, ctx.seq, split, gate.blocking, gate.agent, gate.waits_on
        )
        if last := ctx.archive.get(LAST_CLOSE, gate.gate):
            if last.opened_at is None and last.overtook(gate, ctx.ts):
                return self._close(wait, last.at, last.outcome, ctx)
            if last.opened_at == gate.ts and ctx.ts < last.at:
                return None  # a late copy of the open that has been closed
        self.open[gate.gate] = wait
        episode = ctx.alerts.get(GATE_DARK, _key(wait.blocking))
        if not ctx.ended and (episode is None or dark_at < episode.start):
            self._watch(wait, dark_at, ctx)
        return None

    def _close(self, wait: _Wait, at: float, outcome: str | None, ctx: Context) -> None:
        wait.closed_at = at
        ctx.archive.put(LAST_CLOSE, wait.gate, _LastClose(at, wait.opened_at))
        seconds, kind = wait.seconds(at), self.kinds[wait.kind]
        kind.closed += 1
        kind.longest_seconds = max(kind.longest_seconds, seconds)
        kind.waits.append(seconds)
        del kind.waits[:-LATEST_WAITS]
        if outcome:
            bump(kind.outcomes, outcome)
        ctx.gate_waits.append((wait.kind, seconds))
        if wait.is_dark(at):
            kind.dark += 1
            self.longest_dark = heapq.nlargest(
                LISTED_GATES, [*self.longest_dark, wait], lambda w: w.seconds(at)
            )
            if self.first_dark is None or wait.seq < self.first_dark.seq:
                self.first_dark = wait

    def _watch_longest(self, blocking: bool, ctx: Context, not_before: float = 0) -> None:
        alike = (wait for wait in self.open.values() if wait.blocking == blocking)
        if first := min(alike, key=lambda wait: (wait.dark_at, wait.seq), default=None):
            self._watch(first, max(first.dark_at, not_before), ctx)
        else:
            ctx.alerts.release(GATE_DARK, _key(blocking), ctx.ts)

    @staticmethod
    def _watch(wait: _Wait, dark_at: float, ctx: Context) -> None:
        episode = ctx.alerts.schedule(GATE_DARK, _key(wait.blocking), dark_at, ctx.ts)
        episode.severity = "critical" if wait.blocking else "warning"
        episode.subject, episode.evidence = wait.gate, (wait.seq,)
        kind = "" if wait.kind == OTHER else f"{wait.kind} "
        limit = format_duration(wait.dark_at - wait.opened_at)
        episode.summary = f"the {kind}gate {wait.gate} stayed open past its limit of {limit}"

    def oldest_open_seconds(self, now: float) -> float | None:
        return max((wait.seconds(now) for wait in self.open.values()), default=None)

    def median_wait_seconds(self) -> float | None:
        return _median([seconds for kind in self.kinds.values() for seconds in kind.waits])

    def summary(
        self, now: float, tally: Tally, agents: Mapping[str, Agent], quiet_seconds: float
    ) -> GateSummary:
        def listed(wait: _Wait) -> GateWait:
            is_open, name = wait.closed_at is None, wait.waits_on or wait.agent or ""
            silent = (
                now - agents[name].last_seen_at if name in agents else wait.seconds(now) * bool(wait.waits_on)
            )
            return GateWait(
                gate=wait.gate,
                kind=wait.kind,
                blocking=wait.blocking,
                open=is_open,
                dark=wait.is_dark(now),
                opened_at=to_datetime(wait.opened_at),
                wait_seconds=wait.seconds(now),
                agent=wait.agent,
                waits_on=wait.waits_on,
                quiet_seconds=round(silent)
                if is_open and wait.is_dark(now) and silent >= quiet_seconds
                else None,
            )

        def of_kind(name: str, kind: _Kind) -> KindSummary:
            waiting = [wait for wait in self.open.values() if wait.kind == name]
            longest = [wait.seconds(now) for wait in waiting] + [kind.longest_seconds] * bool(kind.closed)
            dark = sum(wait.is_dark(now) for wait in waiting)
            return KindSummary(
                len(waiting),
                kind.closed,
                kind.dark + dark,
                dark,
                _median(kind.waits),
                max(longest, default=None),
                kind.outcomes,
            )

        oldest = heapq.nsmallest(
            LISTED_GATES,
            self.open.values(),
            lambda wait: (not wait.is_dark(now), not wait.blocking, wait.opened_at, wait.seq),
        )
        dark = (wait for wait in (*self.open.values(), self.first_dark) if wait and wait.is_dark(now))
        first_dark = min(dark, key=lambda wait: wait.seq, default=None)
        shift = shift_at(first_dark.split, tally, burstiness_of(tally.history)) if first_dark else None
        return GateSummary(
            open=len(self.open),
            closed=sum(kind.closed for kind in self.kinds.values()),
            oldest_open_seconds=self.oldest_open_seconds(now),
            median_wait_seconds=self.median_wait_seconds(),
            by_kind={name: of_kind(name, kind) for name, kind in self.kinds.items()},
            longest=[listed(wait) for wait in (*oldest, *self.longest_dark)],
            since_first_dark=shift,
        )


def _key(blocking: bool) -> str:
    return "blocking" if blocking else "not blocking"


def _median(waits: list[float]) -> float | None:
    return statistics.median(waits) if waits else None
