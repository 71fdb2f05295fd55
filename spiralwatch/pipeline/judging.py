"""The LLM judge's loop. Its verdicts are stored as `label` events, so ingest never waits and a replay agrees."""

import asyncio
import contextlib
import hashlib
import logging
import time
from typing import Literal, NamedTuple

import anyio
from sqlalchemy import Connection

from spiralwatch.classify.judge import AT_ONCE, ATTEMPTS, LONGEST_POST_CHARS, Judge, NoVerdict
from spiralwatch.classify.judge_prompt import Verdict
from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.events import BadEvent, Label, Post
from spiralwatch.outbound import Endpoint
from spiralwatch.pipeline.pipeline import Pipeline
from spiralwatch.store import judge_queue
from spiralwatch.store.database import Unavailable
from spiralwatch.store.judge_queue import Waiting
from spiralwatch.store.outbox import take_turns

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
STALE_AFTER_SECONDS = 6 * 3600
_SWEEP_SECONDS = 60
_STORING_SECONDS = 30  # a claim outlasts its request by this

Outcome = Literal["judged", "failed", "dropped"]


class _Case(NamedTuple):
    waiting: Waiting
    post: Post
    record: PostRecord


def label_for(post: Post, record: PostRecord, verdict: Verdict) -> Label:
    """At the post's own time, so that it moves no mission's clock."""
    return Label(
        mission=post.mission,
        id=f"judge-{hashlib.blake2b(record.ref.encode(), digest_size=12).hexdigest()}",
        ts=record.ts,
        post=record.ref,
        revision=verdict.revision,
        target=verdict.target,
        concession=verdict.concession,
        by="judge",
    )


class Judging:
    """Raises `BadSettings`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._settings = pipeline, pipeline.settings
        self._judge = Judge(pipeline.settings)
        self._thread = anyio.CapacityLimiter(1)
        self._outages = 0  # in a row
        self._paused_until = self._sweep_at = 0.0
        for outcome in ("judged", "failed", "dropped"):
            pipeline.telemetry.judgements.labels(outcome)

    async def run(self) -> None:
        asking: set[asyncio.Task[None]] = set()
        async with self._judge.endpoint() as endpoint, asyncio.TaskGroup() as tasks:
            while True:
                # During an outage one request at a time finds out whether it is over, which spares the budget.
                room = (1 if self._outages else AT_ONCE) * (time.monotonic() >= self._paused_until) - len(
                    asking
                )
                cases: list[_Case] = []
                more = False
                with contextlib.suppress(Unavailable):
                    cases, more = await anyio.to_thread.run_sync(self._take, room, limiter=self._thread)
                asking |= {tasks.create_task(self._ask(endpoint, case)) for case in cases}
                timeout = 0.01 if more else POLL_SECONDS
                if asking:
                    _done, asking = await asyncio.wait(
                        asking, timeout=timeout, return_when=asyncio.FIRST_COMPLETED
                    )
                else:
                    await asyncio.sleep(timeout)

    def _take(self, room: int) -> tuple[list[_Case], bool]:
        """Claims posts, and says whether to look again at once."""
        database, now = self._pipeline.database, self._pipeline.clock()
        if now >= self._sweep_at:
            with database.write() as connection:
                stale = judge_queue.remove_stale(connection, now, now - STALE_AFTER_SECONDS)
            self._count("dropped", stale)
            self._sweep_at = now + _SWEEP_SECONDS
        with database.read() as connection:
            room = min(room, self._budget(connection, now))
            found = (
                judge_queue.most_doubtful(connection, now, now - STALE_AFTER_SECONDS, room)
                if room > 0
                else []
            )
        if not found:
            return [], False
        cases: list[_Case] = []
        with database.write() as connection:
            take_turns(connection)
            now = self._pipeline.clock()
            until = now + self._settings.judge_timeout_seconds + _STORING_SECONDS
            for waiting in found[: self._budget(connection, now)]:
                case = _open_case(waiting, judge_queue.load(connection, waiting))
                if case is None:
                    self._count("dropped", judge_queue.remove(connection, waiting))
                elif waiting.attempts >= ATTEMPTS:  # its last worker was killed
                    self._count("failed", judge_queue.remove(connection, waiting))
                elif judge_queue.claim(connection, waiting, now, until):
                    cases.append(case)
        return cases, len(cases) < len(found)

    def _budget(self, connection: Connection, now: float) -> int:
        return max(0, self._settings.judge_posts_per_hour - judge_queue.requests_lately(connection, now))

    async def _ask(self, endpoint: Endpoint, case: _Case) -> None:
        with contextlib.suppress(Unavailable):  # the claim runs out, and the post is asked about again
            try:
                verdict = await self._judge.ask(endpoint, case.post.text)
            except NoVerdict as problem:
                log.warning("%s", problem)
                self._outages = self._outages + 1 if problem.outage else 0
                if problem.outage:
                    self._paused_until = time.monotonic() + problem.pause_seconds(self._outages)
                await anyio.to_thread.run_sync(self._give_back, case.waiting, problem, limiter=self._thread)
            else:
                self._outages, self._paused_until = 0, 0
                await anyio.to_thread.run_sync(self._store, case, verdict, limiter=self._thread)

    def _give_back(self, waiting: Waiting, problem: NoVerdict) -> None:
        attempts = waiting.attempts + 1
        with self._pipeline.database.write() as connection:
            if problem.final or attempts >= ATTEMPTS:
                self._count("failed", judge_queue.remove(connection, waiting))
            else:
                judge_queue.retry(
                    connection, waiting, self._pipeline.clock() + problem.pause_seconds(attempts)
                )

    def _store(self, case: _Case, verdict: Verdict) -> None:
        outcome: Outcome = "dropped"
        with self._pipeline.work("judge") as work:
            # Without these checks, the label of a mission deleted meanwhile would bring it back.
            if work.find(case.post.mission):
                is_open = _open_case(case.waiting, judge_queue.load(work.connection, case.waiting))
                if judge_queue.remove(work.connection, case.waiting) and is_open:
                    with contextlib.suppress(BadEvent):  # a sender has used the label's id
                        work.append(label_for(case.post, case.record, verdict))
                        outcome = "judged"
        self._count(outcome, 1)

    def _count(self, outcome: Outcome, posts: int) -> None:
        self._pipeline.telemetry.judgements.labels(outcome).inc(posts)


def _open_case(waiting: Waiting, entry: Entry | None) -> _Case | None:
    """None for a post that is gone, is too long, or has been labelled since it was queued."""
    if entry is None or entry.record is None or not isinstance(entry.event, Post):
        return None
    record = entry.record
    is_labelled = (
        record.revision_by != "classifier" or record.concession_by == "person" or record.warranted is not None
    )
    return (
        None
        if is_labelled or len(entry.event.text) > LONGEST_POST_CHARS
        else _Case(waiting, entry.event, record)
    )
