"""A summary's figures in words, for the terminal and the page alike."""

from collections.abc import Iterator

from spiralwatch.detectors.gates import KindSummary
from spiralwatch.detectors.shifts import Shift, Side
from spiralwatch.events.times import format_duration
from spiralwatch.health.summary import Summary
from spiralwatch.text import count

_BASELINES = {"default": "the default", "configured": "as set", "learned": "learned from the fleet"}


def figure_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    """A title and a line for each part of the summary that the mission has any data on."""
    figures, memory, rulings, activity = (
        summary.corrections,
        summary.memory,
        summary.rulings,
        summary.activity,
    )
    if figures.share is not None:
        rolling = "too few posts for a rolling share"
        if figures.rolling_share is not None:
            rolling = f"{figures.rolling_share:.1%} lately"
        yield (
            "share",
            (
                f"{figures.share:.1%} overall, {rolling}; threshold {figures.threshold:.1%},"
                f" baseline {figures.baseline:.1%} ({_BASELINES[figures.baseline_source]})"
            ),
        )
    if summary.unread:
        yield (
            "unread",
            f"{summary.unread:,} of {count(summary.posts, 'post')} could not be read, and count in no share",
        )
    if figures.corrections or figures.retractions:
        chains = (
            f"; {figures.chained} revise a revision, to depth {figures.chain_depth}"
            if figures.chained
            else ""
        )
        yield (
            "revisions",
            (
                f"{count(figures.corrections, 'correction')}, {count(figures.retractions, 'retraction')}:"
                f" {figures.self_caught:,} self-caught, {figures.triggered:,} triggered,"
                f" {figures.of_teammates:,} of a teammate's claim{chains}"
            ),
        )
    if figures.per_criterion is not None:
        each = f"{figures.posts_per_criterion:.1f} posts and {figures.per_criterion:.1f} revisions each"
        yield "criteria", f"{figures.criteria:,} delivered, at {each}"
    if (concessions := summary.concessions).count:
        judged = (
            f"; {concessions.unwarranted_rate:.0%} of {concessions.judged} judged were unwarranted"
            if concessions.judged
            else ""
        )
        yield "concessions", f"{concessions.count:,}, with {count(concessions.cascades, 'cascade')}{judged}"
    for name, kind in summary.gates.by_kind.items():
        yield {"human": "waits for a person", "other": "gates"}.get(name, f"{name} gates"), _gates(kind)
    if memory.writes:
        yield (
            "memory",
            (
                f"{count(memory.writes, 'write')} to {count(memory.slots, 'slot')};"
                f" {count(memory.reversals, 'reversal')}, {memory.contested:,} contested"
            ),
        )
    if memory.residue:
        yield "residue", ", ".join(memory.residue[:10]) + (", …" if len(memory.residue) > 10 else "")
    if rulings.count:
        givers = ", ".join(f"{agent} {total}" for agent, total in list(rulings.by_agent.items())[:5])
        yield (
            "rulings",
            f"{rulings.count:,} ({givers}); {rulings.superseded:,} superseded, {rulings.reversals:,} reversed",
        )
    if activity.posts_per_active_hour is not None:
        crossings = f"; {count(activity.crossings, 'same-second crossing')}" if activity.crossings else ""
        hours = count(activity.active_hours, "active hour")
        yield "pace", f"{activity.posts_per_active_hour:.1f} posts an hour over {hours}{crossings}"
    for marker in summary.markers:
        yield "marker", f"{marker.name}, at post {marker.at_post:,}: {_shift(marker.shift)}"


def _gates(kind: KindSummary) -> str:
    parts = [f"{kind.open:,} open, {kind.closed:,} closed" + (f", {kind.dark:,} dark" if kind.dark else "")]
    if kind.median_wait_seconds is not None:
        parts.append(f"median wait {format_duration(kind.median_wait_seconds)}")
    if kind.longest_wait_seconds is not None:
        parts.append(f"longest {format_duration(kind.longest_wait_seconds)}")
    if timed_out := kind.outcomes.get("timed_out"):
        parts.append(f"{timed_out:,} timed out")
    return "; ".join(parts)


def _shift(shift: Shift) -> str:
    def side(side: Side) -> str:
        return f"{side.share:.0%} ({side.low:.0%}–{side.high:.0%})" if side.posts else "no posts"

    verdict = (
        "chance can explain that" if shift.change == "unclear" else f"the share {shift.change} beyond chance"
    )
    return f"{side(shift.before)} before, {side(shift.after)} after; {verdict}"
