"""The share over a whole mission, in a bounded number of buckets that widen as it grows."""

from dataclasses import dataclass
from datetime import datetime

from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.tally import LEAST_POSTS, WINDOW_POSTS, Tally
from spiralwatch.events import Post
from spiralwatch.events.times import to_datetime

_MOST_BUCKETS = 160
_FIRST_WIDTH = 5


@dataclass(slots=True)
class Point:
    post: int  # how many posts the mission had
    at: datetime
    rolling_share: float


class Timeline(Detector):
    width: int = _FIRST_WIDTH  # read posts in a bucket
    revisions: list[int] = []
    # At each bucket's last post.
    posts: list[int] = []
    times: list[int] = []

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if record.position is None:
            return
        if record.position == self.width * len(self.revisions):
            self._open_bucket()
        self.revisions[-1] += record.revision != "none"
        self.posts[-1] = ctx.tally.posts
        self.times[-1] = int(ctx.clock)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        if before.position is None:
            self.on_post(post, after, ctx)
        else:
            self.revisions[before.position // self.width] += after.is_revision - before.is_revision

    def _open_bucket(self) -> None:
        if len(self.revisions) == _MOST_BUCKETS:
            merged = (
                5 if self.width == _FIRST_WIDTH else 2
            )  # so that whole buckets make up the rolling window
            self.width *= merged
            self.revisions = [sum(self.revisions[i : i + merged]) for i in range(0, _MOST_BUCKETS, merged)]
            self.posts, self.times = self.posts[merged - 1 :: merged], self.times[merged - 1 :: merged]
        for column in (self.revisions, self.posts, self.times):
            column.append(0)

    def points(self, tally: Tally) -> list[Point]:
        """The rolling share at the end of each bucket; where a bucket is wider than the window, its own."""
        span = max(1, WINDOW_POSTS // self.width)
        points = []
        for end, (post, ts) in enumerate(zip(self.posts, self.times, strict=True), 1):
            if min(end * self.width, tally.read) >= LEAST_POSTS:
                window = self.revisions[max(0, end - span) : end]
                share = sum(window) / (len(window) * self.width)
                latest = tally.rolling_share if end == len(self.posts) else None
                points.append(Point(post, to_datetime(ts), round(share if latest is None else latest, 4)))
        return points
