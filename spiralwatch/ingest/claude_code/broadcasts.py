"""A message to the whole team is sent once per teammate, and is one post."""

from spiralwatch.events import Post

# An agent writes each copy out again, which takes it a while.
WINDOW_SECONDS = 30


class Broadcasts:
    def __init__(self) -> None:
        self._sent: dict[tuple[str, str, str], tuple[float, set[str | None]]] = {}

    def is_copy(self, post: Post, ts: float) -> bool:
        """Takes posts in order of time. Saying the same to the same teammate again is a new post."""
        key = post.mission, post.agent, post.text
        first_ts, recipients = self._sent.get(key, (ts, set()))
        if recipients and ts - first_ts <= WINDOW_SECONDS and post.to and post.to not in recipients:
            recipients.add(post.to)
            return True
        self._sent[key] = ts, {post.to}
        return False
