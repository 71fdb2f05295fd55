"""`RetractionResidue`: memory still holds something derived from a retracted post."""

from collections.abc import Iterable
from dataclasses import dataclass

from spiralwatch.detectors.archive import RowKey, Space
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.events import Event, MemoryWrite, Post

WRITTEN_FROM = Space("written from", list[str])


@dataclass(slots=True)
class ResidueSummary:
    slots: list[str]


class Residue(Detector):
    slots: list[str] = []

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        return [(WRITTEN_FROM, ref) for ref in event.derived_from] if type(event) is MemoryWrite else ()

    def on_write(self, write: MemoryWrite, ctx: Context) -> None:
        for ref in write.derived_from:
            ctx.archive.put(WRITTEN_FROM, ref, [*(ctx.archive.get(WRITTEN_FROM, ref) or ()), write.slot])

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if record.revision == "retraction" and record.revises:
            self.slots = sorted({*self.slots, *(ctx.archive.get(WRITTEN_FROM, record.revises) or ())})

    @property
    def count(self) -> int:
        return len(self.slots)

    def summary(self) -> ResidueSummary:
        return ResidueSummary(self.slots)
