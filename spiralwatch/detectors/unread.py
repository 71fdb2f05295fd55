"""`PostsUnread`: a team that the classifier cannot read must never look healthy."""

from spiralwatch.alerts.catalog import POSTS_UNREAD
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.tally import WINDOW_POSTS
from spiralwatch.events import Post

FIRES_AT, CLEARS_BELOW = 0.3, 0.15  # of the latest posts
_LEAST_UNREAD = 3  # unless that is all there is
_EVIDENCE_POSTS = 5


class Unread(Detector):
    total: int = 0  # those that were labelled since included
    latest: dict[int, int] = {}  # the unread among the window's posts: sequence number by post number

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if record.position is None:
            self.total += 1
            self.latest[record.number] = record.seq
        if self.latest:
            self.latest.pop(record.number - WINDOW_POSTS, None)
            self._decide(ctx)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        if after.position is not None and self.latest.pop(after.number, 0) > 0:
            self._decide(ctx)

    def _decide(self, ctx: Context) -> None:
        unread, posts, at = len(self.latest), min(ctx.tally.posts, WINDOW_POSTS), max(ctx.clock, ctx.ts)
        is_stray = unread < min(_LEAST_UNREAD, posts)
        if unread >= FIRES_AT * posts and not is_stray:
            summary = f"{unread} of the last {posts} posts could not be read, and are left out of the share"
            ctx.alerts.fire(
                POSTS_UNREAD, "", at, summary, evidence=sorted(self.latest.values())[-_EVIDENCE_POSTS:]
            )
        elif is_stray or unread < CLEARS_BELOW * posts:
            ctx.alerts.release(POSTS_UNREAD, "", at)
