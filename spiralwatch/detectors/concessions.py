"""`ConcessionCascade`: concessions that all run one way."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from spiralwatch.alerts.catalog import CONCESSION_CASCADE
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.figures import ratio
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.events import Post

CASCADE_LENGTH = 3
CROWD_SECONDS = 10 * 60
QUIET_SECONDS = 30 * 60
RUN_GAP_SECONDS = 24 * 3600  # concessions further apart are not "running"
_REMEMBERED = 64


@dataclass(slots=True)
class ConcessionSummary:
    count: int
    cascades: int
    judged: int
    unwarranted_rate: float | None


class _Concession(msgspec.Struct, array_like=True, gc=False):
    seq: int
    ts: float
    agent: str
    to: str | None
    thread: str | None
    spent: bool = False  # was part of a cascade, so it starts no other


class Concessions(Detector):
    count: int = 0
    cascades: int = 0
    judged: int = 0
    unwarranted: int = 0
    # A label can lower a count, and a Prometheus counter must not fall.
    most_count: int = 0
    most_cascades: int = 0
    latest: list[_Concession] = []

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if record.concession:
            self._count(record, 1)
            self._add(record, ctx)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        self._count(before, -1)
        self._count(after, 1)
        if after.concession and not before.concession:
            self._add(after, ctx)
        elif before.concession and not after.concession:
            self._remove(before, ctx)

    def _count(self, record: PostRecord, sign: int) -> None:
        if record.concession:
            self.count += sign
            self.judged += sign * (record.warranted is not None)
            self.unwarranted += sign * (record.warranted is False)
            self.most_count = max(self.most_count, self.count)

    def _add(self, record: PostRecord, ctx: Context) -> None:
        if record.to_outsider:
            return
        index = len(self.latest)
        while index and self.latest[index - 1].seq > record.seq:
            index -= 1
        self.latest.insert(
            index, _Concession(record.seq, record.ts, record.agent, record.concedes_to, record.thread)
        )
        # A label may complete a cascade that ends in a later concession.
        for end in range(index, len(self.latest)):
            if not ctx.ended and not self.latest[end].spent:
                self._look_for_cascade(self.latest[end::-1], ctx)
        del self.latest[:-_REMEMBERED]

    def _remove(self, record: PostRecord, ctx: Context) -> None:
        self.latest = [concession for concession in self.latest if concession.seq != record.seq]
        for key in (f"by {record.agent}", f"to {record.concedes_to}"):
            episode = ctx.alerts.get(CONCESSION_CASCADE, key)
            if episode and record.seq in episode.evidence:
                episode.evidence = tuple(seq for seq in episode.evidence if seq != record.seq)
                if len(episode.evidence) < CASCADE_LENGTH:
                    self.cascades -= 1
                    ctx.alerts.release(CONCESSION_CASCADE, key, ctx.ts)
                    for concession in self.latest:
                        concession.spent &= concession.seq not in episode.evidence

    def _look_for_cascade(self, backwards: list[_Concession], ctx: Context) -> None:
        last = backwards[0]
        if last.to:
            run = _run(backwards, lambda c: c.to == last.to, lambda c: c.agent == last.to)
            what = f"{last.agent} conceded to {last.to}", "times running, with nothing coming back"
            if self._report(f"by {last.agent}", last.agent, run, what, ctx):
                return
        if last.thread:
            run = _run(backwards, lambda c: c.thread == last.thread, lambda c: c.thread == last.thread)
            what = f"{last.agent} conceded", "times running on one thread, with nothing coming back"
            if self._report(f"by {last.agent}", last.agent, run, what, ctx):
                return
        if last.to:
            what = f"{last.to} was conceded to by", f"agents within {CROWD_SECONDS // 60} minutes"
            self._report(f"to {last.to}", last.to, _crowd(backwards), what, ctx)

    def _report(
        self, key: str, subject: str, run: list[_Concession], what: tuple[str, str], ctx: Context
    ) -> bool:
        if len(run) < CASCADE_LENGTH:
            return False
        at = run[0].ts
        if not ctx.alerts.is_running(CONCESSION_CASCADE, key, at):
            run = [concession for concession in run if not concession.spent]
            if len(run) < CASCADE_LENGTH:
                return False
        for concession in run:
            concession.spent = True
        self.cascades += ctx.alerts.fire(
            CONCESSION_CASCADE,
            key,
            at,
            f"{what[0]} {len(run)} {what[1]}",
            until=at + QUIET_SECONDS,
            subject=subject,
            evidence=[concession.seq for concession in run[11::-1]],
        )
        self.most_cascades = max(self.most_cascades, self.cascades)
        return True

    def summary(self) -> ConcessionSummary:
        return ConcessionSummary(self.count, self.cascades, self.judged, ratio(self.unwarranted, self.judged))


def _run(
    backwards: list[_Concession],
    belongs: Callable[[_Concession], bool],
    is_other_side: Callable[[_Concession], bool],
) -> list[_Concession]:
    """The last agent's concessions that belong together, back to the last one that came its way."""
    agent, run = backwards[0].agent, backwards[:1]
    for concession in backwards[1:]:
        if concession.agent != agent:
            if concession.to in (agent, None) and is_other_side(concession):
                break
        elif belongs(concession):
            if abs(run[-1].ts - concession.ts) > RUN_GAP_SECONDS:
                break
            run.append(concession)
    return run


def _crowd(backwards: list[_Concession]) -> list[_Concession]:
    """One concession each from those who just yielded to the same teammate, and got nothing back."""
    last = backwards[0]
    recent = [concession for concession in backwards if abs(last.ts - concession.ts) <= CROWD_SECONDS]
    left_out = {concession.to for concession in recent if concession.agent == last.to}
    crowd = []
    for concession in recent:
        if concession.to == last.to and concession.agent not in left_out:
            left_out.add(concession.agent)
            crowd.append(concession)
    return crowd if crowd and crowd[0] is last else []
