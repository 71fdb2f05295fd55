"""The posts and writes behind the figures, which no metric can hold."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from spiralwatch.classify.reading import Revision, Target
from spiralwatch.detectors.archive import Entry
from spiralwatch.detectors.posts import Source, ref_of
from spiralwatch.events import MemoryWrite, Post
from spiralwatch.events.times import to_datetime

SHOWN_CHARS = 20_000  # of a post's text; the export has all of it


@dataclass(slots=True)
class PostView:
    id: str  # what a `label` names it by
    seq: int
    number: int
    at: datetime
    agent: str
    human: bool
    channel: str | None
    thread: str | None
    kind: str | None
    text: str
    cut: bool  # the text is longer than this
    unread: bool
    revision: Revision
    target: Target | None
    revision_by: Source
    confidence: float | None
    evidence: str | None  # the sentence that shows it
    revises: str | None
    depth: int
    concession: bool
    concedes_to: str | None
    warranted: bool | None


@dataclass(slots=True)
class WriteView:
    id: str
    seq: int
    at: datetime
    agent: str
    slot: str
    value: Any
    justification: str | None


@dataclass(slots=True)
class Evidence:
    posts: list[PostView]
    writes: list[WriteView]


@dataclass(slots=True)
class PostPage:
    posts: list[PostView]  # latest first
    next: int | None


@dataclass(slots=True)
class Concession:
    post: PostView
    claim: PostView | None  # what it gives up
    prompt: PostView | None  # what it yields to
    claim_is_certain: bool  # otherwise it is the author's last post in the conversation


@dataclass(slots=True)
class LedgerPage:
    concessions: list[Concession]  # latest first
    next: int | None


@dataclass(slots=True)
class SlotHistory:
    slot: str
    exempt: bool
    reversals: int
    contested: int
    writes: list[WriteView]  # the latest that changed its value, in order


def post_view(entry: Entry) -> PostView:
    post, record = entry.event, entry.record
    assert isinstance(post, Post) and record
    return PostView(
        id=record.ref,
        seq=entry.seq,
        number=record.number,
        at=to_datetime(entry.ts),
        agent=post.agent,
        human=record.human,
        channel=post.channel,
        thread=post.thread,
        kind=post.kind,
        text=post.text[:SHOWN_CHARS],
        cut=len(post.text) > SHOWN_CHARS,
        unread=record.position is None,
        revision=record.revision,
        target=record.target,
        revision_by=record.revision_by,
        confidence=record.confidence,
        evidence=record.evidence if record.is_revision or record.concession else None,
        revises=record.revises,
        depth=record.depth,
        concession=record.concession,
        concedes_to=record.concedes_to,
        warranted=record.warranted,
    )


def evidence_from(entries: list[Entry]) -> Evidence:
    writes = [
        WriteView(
            ref_of(write, seq),
            seq,
            to_datetime(ts),
            write.agent,
            write.slot,
            write.value,
            write.justification,
        )
        for seq, ts, write, _record in entries
        if isinstance(write, MemoryWrite)
    ]
    return Evidence([post_view(entry) for entry in entries if entry.record], writes)
