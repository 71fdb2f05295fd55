"""Each post's verdict as the pipeline would reach it, with no database and no detectors."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from spiralwatch.classify.judge import AT_ONCE, ATTEMPTS, LONGEST_POST_CHARS, Judge, NoVerdict
from spiralwatch.classify.judge_prompt import Verdict
from spiralwatch.classify.reading import Classifier
from spiralwatch.detectors.posts import (
    PostRecord,
    apply_label,
    likely_target,
    needs_reading,
    ref_of,
    set_first_verdict,
)
from spiralwatch.events import Post
from spiralwatch.outbound import Endpoint
from spiralwatch.pipeline.judging import label_for
from spiralwatch.pipeline.reading import read_all
from spiralwatch.store.database import chunks

_BATCH_POSTS = 256
_GIVE_UP_AFTER_POSTS = 8  # that failed in a row


class Read(NamedTuple):
    where: str
    post: Post
    record: PostRecord

    @property
    def is_unread(self) -> bool:
        return self.record.position is None and self.record.revision_by == "classifier"


def read_posts(posts: Iterable[tuple[str, Post]], classifier: Classifier) -> Iterator[Read]:
    """In order. Each post comes with where it was found."""
    earlier: dict[tuple[str, str | None], PostRecord] = {}
    for batch in chunks(enumerate(posts, 1), _BATCH_POSTS):
        readings = iter(read_all(classifier, [post.text for _, (_, post) in batch if needs_reading(post)]))
        for seq, (where, post) in batch:
            reading = next(readings) if needs_reading(post) else None
            record = PostRecord(ref_of(post, seq), seq, seq, 0, post.agent, post.role == "human", post.kind)
            set_first_verdict(record, post, reading)
            record.position = None if reading and reading.unread else seq
            if record.is_revision and record.target is None:
                revised = earlier.get((post.mission, post.supersedes)) or earlier.get(
                    (post.mission, post.reply_to)
                )
                record.target = likely_target(record, post, revised)
            if post.id is not None:
                earlier[post.mission, post.id] = record
            yield Read(where, post, record)


def for_the_judge(posts: Iterable[Read], least_confidence: float) -> list[Read]:
    """Those that the service would queue, in the order in which it would ask."""
    queued = (
        read
        for read in posts
        if read.record.is_for_the_judge(least_confidence) and len(read.post.text) <= LONGEST_POST_CHARS
    )
    return sorted(queued, key=lambda read: 0 if read.is_unread else abs((read.record.confidence or 0) - 0.5))


class JudgeRun:
    """Relabels posts in place. One that gets no verdict is reported, and keeps the classifier's."""

    def __init__(self, judge: Judge, most_requests: int, report: Callable[[str, object], None]) -> None:
        self._judge, self._report = judge, report
        self.requests_left = most_requests
        self.judged = self._failed_in_a_row = 0

    async def over(self, posts: Sequence[Read]) -> None:
        waiting = iter(posts)

        async def work(endpoint: Endpoint) -> None:
            while (
                self.requests_left
                and self._failed_in_a_row < _GIVE_UP_AFTER_POSTS
                and (read := next(waiting, None))
            ):
                try:
                    verdict = await self._ask(endpoint, read.post.text)
                except NoVerdict as problem:
                    self._failed_in_a_row += 1
                    self._report(read.where, problem)
                else:
                    self.judged, self._failed_in_a_row = self.judged + 1, 0
                    apply_label(read.record, label_for(read.post, read.record, verdict))

        async with self._judge.endpoint() as endpoint:
            await asyncio.gather(*(work(endpoint) for _ in range(AT_ONCE)))

    async def _ask(self, endpoint: Endpoint, text: str) -> Verdict:
        self.requests_left -= 1
        for attempt in range(1, ATTEMPTS):
            try:
                return await self._judge.ask(endpoint, text)
            except NoVerdict as problem:
                if problem.final or not self.requests_left:
                    raise
                self.requests_left -= 1
                await asyncio.sleep(problem.pause_seconds(attempt))
        return await self._judge.ask(endpoint, text)
