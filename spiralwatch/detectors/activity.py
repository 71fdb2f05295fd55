"""The pace of a mission: posts per active hour, posts that cross, and `MissionStalled`."""

from dataclasses import dataclass

from spiralwatch.alerts.catalog import MISSION_STALLED
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.figures import ratio
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.events import Event, MissionChange, Post
from spiralwatch.events.times import format_duration

_REMEMBERED_HOURS = 72  # agents' own clocks jump back and forth, by a day at times


@dataclass(slots=True)
class ActivitySummary:
    active_hours: int  # clock hours with a post in them
    posts_per_active_hour: float | None
    crossings: int | None  # None where the posts' times are not stated to the second


class Activity(Detector):
    hours: int = 0
    latest_hours: list[int] = []
    crossings: int = 0
    has_seconds: bool = False
    last_post: tuple[float, str, str | None, str] | None = None  # its time, agent, channel and reference
    started: bool = False

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        second = int(ctx.ts)
        hour = second // 3600
        if hour not in self.latest_hours:
            self.hours += 1
            self.latest_hours = [hour, *self.latest_hours[:_REMEMBERED_HOURS]]
        if post.ts == ctx.ts:  # posts that only arrived together did not cross
            self.has_seconds |= second % 60 != 0
            last = self.last_post
            # The same fraction of a second is one stamp, copied.
            if last and int(last[0]) == second and (last[0] != ctx.ts or ctx.ts == second):
                self.crossings += (
                    last[1] != post.agent and last[2] == post.channel and last[3] != post.reply_to
                )
            self.last_post = ctx.ts, post.agent, post.channel, record.ref

    def on_mission(self, change: MissionChange, ctx: Context) -> None:
        self.started = change.state == "started"

    def on_event(self, event: Event, ctx: Context) -> None:
        if self.started:
            limit = 60 * ctx.settings.stall_minutes
            episode = ctx.alerts.schedule(MISSION_STALLED, "", ctx.clock + limit, ctx.clock)
            episode.evidence = (ctx.seq,)
            episode.summary = episode.summary or f"the mission was silent for over {format_duration(limit)}"

    def summary(self, posts: int) -> ActivitySummary:
        crossings = self.crossings if self.has_seconds else None
        return ActivitySummary(self.hours, ratio(posts, self.hours), crossings)
