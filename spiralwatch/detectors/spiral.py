"""`CorrectionRateHigh` and `CorrectionSpiral`, with hysteresis so that one episode is one page."""

from spiralwatch.alerts.catalog import CORRECTION_RATE_HIGH, CORRECTION_SPIRAL, Rule
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.cusum import HEAD_START, RECOVERY_EVIDENCE, SPIRAL_EVIDENCE, test_for
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.tally import WINDOW_POSTS
from spiralwatch.events import Post

QUIET_SECONDS = 6 * 3600
CLEARS_BELOW = 0.75  # of the threshold
CALM_POSTS = 300  # or after this many in a row at which the share was not above it
# A team that went quiet in a spiral pages again after a few more revisions, and not on its first "good morning".
_EVIDENCE_AFTER_QUIET = SPIRAL_EVIDENCE - 2
_EVIDENCE_POSTS = 12
_LAST_WORDS = 10  # posts


class Spiral(Detector):
    evidence: float = HEAD_START  # that the share is too high
    recovery: float = 0  # that it has come down again
    began_at: int = 0  # the position from which `evidence` was summed
    began_with: float = HEAD_START
    muted_until: int = 0  # the position
    calm_posts: int = 0
    spiralling: bool = False
    last_post_at: float = 0
    latest_revisions: list[int] = []

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        if ctx.ts > self.last_post_at:
            self.last_post_at = ctx.ts
        if self.spiralling and not ctx.alerts.is_running(CORRECTION_SPIRAL, "", self.last_post_at):
            self._restart(ctx.tally.read - (record.position is not None), _EVIDENCE_AFTER_QUIET)
        history = ctx.tally.history
        if record.position is not None:
            step = 2 * (record.position > 0 and history[-2]) + history[-1]
            test = test_for(ctx.baseline)
            self.evidence = max(0, self.evidence + test.spiral[step])
            if self.spiralling:
                self.recovery = max(0, self.recovery + test.recovery[step])
            if history[-1]:
                self.latest_revisions = [*self.latest_revisions[1 - _EVIDENCE_POSTS :], record.seq]
            self.calm_posts += 1
        self._decide(self.last_post_at, ctx)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        if before.is_revision == after.is_revision:
            return
        others = (seq for seq in self.latest_revisions if seq != after.seq)
        self.latest_revisions = sorted([*others, *[after.seq] * after.is_revision])[-_EVIDENCE_POSTS:]
        highest = self._sum_again(ctx)
        at = max(self.last_post_at, ctx.ts)
        if ctx.ended or at >= self.last_post_at + QUIET_SECONDS:
            return
        # Hysteresis guards against chance. A verdict is not chance: what it disproves ends at once.
        disproved = (ctx.tally.rolling_share or 0) <= ctx.baseline.threshold and not after.is_revision
        if disproved and (highest < SPIRAL_EVIDENCE or not self.spiralling):
            self.spiralling = False
            ctx.alerts.release(CORRECTION_SPIRAL, "", at)
            ctx.alerts.release(CORRECTION_RATE_HIGH, "", at)
        elif self.spiralling == ctx.alerts.is_running(CORRECTION_SPIRAL, "", at):
            self._decide(at, ctx)

    def on_resume(self, ctx: Context, *, completed: bool) -> None:
        if completed:  # a last word after the end must not bring the alerts back
            self.muted_until = ctx.tally.read + _LAST_WORDS
            if self.spiralling:
                self._restart(ctx.tally.read, 0)

    def _restart(self, position: int, evidence: float) -> None:
        self.spiralling, self.recovery = False, 0
        self.began_at, self.began_with, self.evidence = position, evidence, evidence

    def _sum_again(self, ctx: Context) -> float:
        """Sum both kinds of evidence over the history as it now stands. Returns the highest for a spiral."""
        test, history = test_for(ctx.baseline), ctx.tally.history
        first = len(history) - (ctx.tally.read - self.began_at)
        highest = self.evidence = self.began_with if first >= 0 else 0
        self.recovery = 0
        for index in range(max(first, 0), len(history)):
            step = 2 * (index > 0 and history[index - 1]) + history[index]
            self.evidence = max(0, self.evidence + test.spiral[step])
            self.recovery = max(0, self.recovery + test.recovery[step]) if self.spiralling else 0
            highest = max(highest, self.evidence)
        return highest

    def _decide(self, at: float, ctx: Context) -> None:
        share = ctx.tally.rolling_share
        if share is None or ctx.ended or ctx.tally.read < self.muted_until:
            return
        above = share > ctx.baseline.threshold
        if above:
            self.calm_posts = 0
        elif not ctx.alerts.open:
            return
        low = share < ctx.baseline.threshold * CLEARS_BELOW
        calm = self.calm_posts >= CALM_POSTS
        if self.spiralling and (calm or (low and self.recovery >= RECOVERY_EVIDENCE)):
            self._restart(ctx.tally.read, 0)
        self.spiralling |= above and self.evidence >= SPIRAL_EVIDENCE
        lingers = not (low or calm) and ctx.alerts.is_running(CORRECTION_RATE_HIGH, "", at)
        self._hold(CORRECTION_RATE_HIGH, above or self.spiralling or lingers, share, at, ctx)
        self._hold(CORRECTION_SPIRAL, self.spiralling, share, at, ctx)

    def _hold(self, rule: Rule, holds: bool, share: float, at: float, ctx: Context) -> None:
        until = self.last_post_at + QUIET_SECONDS
        episode = ctx.alerts.get(rule)
        if not holds:
            ctx.alerts.release(rule, "", at)
        elif episode is not None and at < episode.end:
            episode.end = until
        else:
            summary = (
                f"{share:.0%} of the last {min(ctx.tally.read, WINDOW_POSTS)} posts revised an earlier claim"
                f" (threshold {ctx.baseline.threshold:.1%})"
            )
            ctx.alerts.fire(rule, "", at, summary, until=until, evidence=self.latest_revisions)
