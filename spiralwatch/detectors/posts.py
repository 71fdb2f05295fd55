"""What is known of one post: who said what of it, and which verdict stands."""

from typing import Literal

import msgspec

from spiralwatch.classify.reading import Reading, Revision, Target
from spiralwatch.events import Event, Label, Post
from spiralwatch.events.model import PostKind

Source = Literal["author", "classifier", "judge", "person"]


class PostRecord(msgspec.Struct, omit_defaults=True, gc=False):
    ref: str  # the post's id, or `~seq` where it has none
    seq: int  # among the mission's events, from 1
    number: int  # among its posts, from 1
    ts: float
    agent: str
    human: bool = False
    kind: PostKind | None = None
    channel: str | None = None
    thread: str | None = None  # as stated, or else the root of its replies
    position: int | None = None  # among the posts that were read, from 0; None for one that is unread

    revision: Revision = "none"
    target: Target | None = None
    revision_by: Source = "author"
    confidence: float | None = None
    evidence: str | None = None
    revises: str | None = None  # the post whose claim it revises or gives up, where that is certain
    depth: int = 0  # 1 revises a claim, 2 revises a revision, and so on
    topic: str | None = None  # the kind of claim that an agent revised of its own

    concession: bool = False
    concession_by: Source = "author"
    concedes_to: str | None = None
    # Whom its text addresses has never posted, so nothing could be seen coming back.
    to_outsider: bool = False
    prompt: str | None = None  # the post that it yields to
    claim: str | None = None  # the post that it gives up: `revises`, or else the author's last
    warranted: bool | None = None

    @property
    def is_revision(self) -> bool:
        return self.revision != "none"

    def is_for_the_judge(self, least_confidence: float) -> bool:
        """What the classifier found, came near to finding, or could not read."""
        found = self.is_revision or self.concession or self.position is None
        return self.revision_by == "classifier" and (found or (self.confidence or 0) >= least_confidence)


def ref_of(event: Event, seq: int) -> str:
    return event.id or f"~{seq}"


def needs_reading(post: Post) -> bool:
    return post.kind is None and post.supersedes is None and post.role == "agent"


def set_first_verdict(record: PostRecord, post: Post, reading: Reading | None) -> None:
    """The author's declaration, or else the classifier's reading. A person's post revises nothing."""
    record.concession = post.kind == "concession" or post.concedes_to is not None
    if record.human:
        return
    if reading is not None:
        record.revision, record.target = reading.revision, reading.target
        record.revision_by, record.confidence, record.evidence = (
            "classifier",
            reading.confidence,
            reading.evidence,
        )
        if not record.concession:
            record.concession, record.concession_by = reading.concession, "classifier"
    elif post.kind in ("correction", "retraction", None):
        record.revision = "retraction" if post.kind == "retraction" else "correction"


def likely_target(record: PostRecord, post: Post, revised: PostRecord | None) -> Target:
    """Whose claim a revision revises, where nobody has said. `revised` is the post it supersedes or answers."""
    if record.concession or revised is None or revised.agent == record.agent:
        return "own"
    return "other" if post.supersedes or record.revision == "correction" else "own"


def apply_label(record: PostRecord, label: Label) -> None:
    """A person outranks everyone. The judge outranks only the classifier."""

    def outranks(source: Source) -> bool:
        return not record.human and (label.by == "person" or source in ("classifier", "judge"))

    if label.revision is not None and outranks(record.revision_by):
        record.revision, record.revision_by = label.revision, label.by
    if label.target is not None and outranks(record.revision_by):
        record.target = label.target
        record.revision_by = label.by if record.is_revision else record.revision_by
    if label.concession is not None and outranks(record.concession_by):
        record.concession, record.concession_by = label.concession, label.by
    if label.warranted is not None and label.by == "person":
        record.warranted = label.warranted
