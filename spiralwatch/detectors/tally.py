"""The counts of posts that every detector shares."""

import msgspec

from spiralwatch.detectors.posts import PostRecord

WINDOW_POSTS = 100
LEAST_POSTS = 50  # fewer say too little for a rolling share
HISTORY_POSTS = 400  # how far back a label still changes an alert


class Split(msgspec.Struct, array_like=True, gc=False):
    """A point in a mission, with the counts before it."""

    read: int
    revisions: int

    def relabel(self, before: PostRecord, after: PostRecord) -> None:
        if after.position is not None and after.position < self.read:
            self.revisions += after.is_revision - before.is_revision


class Tally(msgspec.Struct, omit_defaults=True):
    posts: int = 0
    read: int = 0
    corrections: int = 0
    retractions: int = 0
    history: bytearray = bytearray()  # 1 for a revision, for each of the latest posts that were read

    @property
    def revisions(self) -> int:
        return self.corrections + self.retractions

    @property
    def unread(self) -> int:
        return self.posts - self.read

    @property
    def share(self) -> float | None:
        return self.revisions / self.read if self.read else None

    @property
    def rolling_share(self) -> float | None:
        if self.read < LEAST_POSTS:
            return None
        return self.history.count(1, -WINDOW_POSTS) / min(self.read, WINDOW_POSTS)

    def split(self) -> Split:
        return Split(self.read, self.revisions)

    def add_read(self, record: PostRecord) -> None:
        record.position = self.read
        self.read += 1
        self.history.append(0)
        if len(self.history) > HISTORY_POSTS:
            del self.history[0]
        if record.revision != "none":
            self.count(record, 1)

    def count(self, record: PostRecord, sign: int) -> None:
        """Add or take away a post's verdict."""
        if record.position is None or not record.is_revision:
            return
        if record.revision == "correction":
            self.corrections += sign
        else:
            self.retractions += sign
        if self.read - record.position <= len(self.history):
            self.history[record.position - self.read] += sign
