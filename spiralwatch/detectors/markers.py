"""The share on each side of a marker, such as an observer announcing itself."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.shifts import Shift, burstiness_of, shift_at
from spiralwatch.detectors.tally import Split, Tally
from spiralwatch.events import Marker, Post
from spiralwatch.events.times import to_datetime

LATEST_MARKERS = 20


@dataclass(slots=True)
class MarkerSummary:
    name: str
    at: datetime
    at_post: int
    shift: Shift


class _Seen(msgspec.Struct, gc=False):
    name: str
    ts: float
    posts: int
    split: Split


class Markers(Detector):
    latest: list[_Seen] = []

    def on_marker(self, marker: Marker, ctx: Context) -> None:
        self.latest.append(_Seen(marker.name, ctx.ts, ctx.tally.posts, ctx.tally.split()))
        del self.latest[:-LATEST_MARKERS]

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        for seen in self.latest:
            seen.split.relabel(before, after)

    def summary(self, tally: Tally) -> list[MarkerSummary]:
        burstiness = burstiness_of(tally.history) if self.latest else 0
        return [
            MarkerSummary(
                seen.name, to_datetime(seen.ts), seen.posts, shift_at(seen.split, tally, burstiness)
            )
            for seen in self.latest
        ]
