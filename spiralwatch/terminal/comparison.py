"""Two missions, or groups of them, side by side."""

from rich.text import Text

from spiralwatch.health.comparison import LEAST_MISSIONS, Comparison, Grouping, Unit, format_figure
from spiralwatch.terminal.style import badge, console, table
from spiralwatch.text import excerpt, printable


def print_comparison(comparison: Comparison) -> None:
    def cell(value: float | None, unit: Unit, percentile: float | None) -> Text:
        return Text.assemble(
            format_figure(value, unit), ("" if percentile is None else f" p{percentile:.0f}", "dim")
        )

    a, b, out = comparison.a, comparison.b, console()
    figures = table("", f"A: {excerpt(a.mission, 30)}", f"B: {excerpt(b.mission, 30)}", "B / A")
    figures.add_row("status", badge(a.status), badge(b.status))
    for row in comparison.rows:
        times = "" if row.ratio is None else f"{row.ratio:,.{1 if row.ratio >= 0.5 else 2}f}×"
        figures.add_row(
            row.title, cell(row.a, row.unit, row.a_percentile), cell(row.b, row.unit, row.b_percentile), times
        )
    figures.add_row("share above baseline", *(_sigmas(s.corrections.sigmas) for s in (a, b)))
    out.print(figures)
    if comparison.fleet_missions >= LEAST_MISSIONS:
        out.print(f"\npN is the percentile among {comparison.fleet_missions:,} missions.", style="dim")
    for summary in (a, b):
        if summary.diagnosis:
            out.print(f"\n{printable(summary.mission)}", style="bold")
        for number, finding in enumerate(summary.diagnosis, 1):
            out.print(f"  {number}. {printable(finding.text)}")


def _sigmas(sigmas: float | None) -> str:
    return "–" if sigmas is None else f"{sigmas:+.1f} σ"


def print_groups(grouping: Grouping) -> None:
    groups = table(
        printable(grouping.label), "missions", "posts", "share", "lowest", "highest",
        "posts / criterion", "revisions / criterion", "posts / hour",
    )  # fmt: skip
    for group in grouping.groups:
        rates = (group.posts_per_criterion, group.revisions_per_criterion, group.posts_per_active_hour)
        groups.add_row(
            "(none)" if group.value is None else excerpt(group.value, 30),
            *(f"{group.missions:,}", f"{group.posts:,}"),
            *(
                format_figure(share, "share")
                for share in (group.share, group.lowest_share, group.highest_share)
            ),
            *(format_figure(rate, "number") for rate in rates),
        )
    groups.caption, groups.caption_justify = (
        "Shares and rates are medians over each group's missions.",
        "left",
    )
    console().print(groups)
