"""Who gives rulings, and `RulingFork`: the reversal test over rulings that supersede each other."""

from dataclasses import dataclass

from spiralwatch.alerts.catalog import RULING_FORK
from spiralwatch.detectors.agents import LISTED_AGENTS
from spiralwatch.detectors.archive import Space
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.figures import bump, largest
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.versions import Version, Versions
from spiralwatch.events import Post
from spiralwatch.text import excerpt

WINDOW_SECONDS = 6 * 3600  # rulings are argued over, so they turn far more slowly than writes
QUIET_SECONDS = 30 * 60

FIRST_OF_LINE = Space("ruling", str)  # for a ruling that supersedes another
LINES = Space("rulings", Versions)  # by the first ruling


@dataclass(slots=True)
class RulingSummary:
    count: int
    by_agent: dict[str, int]
    superseded: int
    reversals: int
    forks: int


class Rulings(Detector):
    by_agent: dict[str, int] = {}
    superseded: int = 0
    reversals: int = 0
    forks: int = 0

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if post.kind != "ruling":
            return
        bump(self.by_agent, post.agent)
        earlier = ctx.archive.entry(post.supersedes) if post.supersedes else None
        if not post.supersedes or earlier is None or not isinstance(earlier.event, Post):
            return
        self.superseded += 1
        first = ctx.archive.get(FIRST_OF_LINE, post.supersedes) or post.supersedes
        line = ctx.archive.get(LINES, first)
        line = line or Versions([Version.of(earlier.event.text, earlier.event.agent, earlier.seq)])
        change = line.add(Version.of(post.text, post.agent, record.seq), ctx.settings.reversal_history)
        ctx.archive.put(FIRST_OF_LINE, record.ref, first)
        ctx.archive.put(LINES, first, line)
        if change in ("same", "new"):
            return
        # Nobody takes turns with rulings, so a lead who keeps reversing its own counts too.
        self.reversals += 1
        if (fork := line.contest(ctx.ts, WINDOW_SECONDS, QUIET_SECONDS)) and not ctx.ended:
            self.forks += fork.begins
            ctx.alerts.fire(
                RULING_FORK,
                first,
                fork.at,
                f"{', '.join(line.agents())} reversed a ruling {line.contested} times: {excerpt(post.text, 80)}",
                until=line.spiral_until,
                subject=first,
                evidence=[version.seq for version in line.latest],
            )

    def summary(self) -> RulingSummary:
        by_agent = largest(self.by_agent, LISTED_AGENTS)
        return RulingSummary(
            sum(self.by_agent.values()), by_agent, self.superseded, self.reversals, self.forks
        )
