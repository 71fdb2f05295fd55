"""What a classifier said of posts, and how well that agrees with labels."""

from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from spiralwatch.classify.metrics import Estimate, Scores
from spiralwatch.pipeline.verdicts import Read
from spiralwatch.terminal.style import console, table
from spiralwatch.text import count, excerpt


def print_verdicts(posts: Iterable[Read]) -> None:
    """The posts that revise, concede or could not be read, and then the totals."""
    out, totals = console(), Counter[str]()
    for read in posts:
        record = read.record
        found = ["unread"] * read.is_unread + [record.revision] * record.is_revision
        found += ["concession"] * record.concession
        totals.update(["post", *found])
        if found:
            source = {"author": "declared", "judge": "by the judge"}.get(record.revision_by)
            notes = [
                f"of {'its own' if record.target == 'own' else 'a teammate’s'} claim"
            ] * record.is_revision
            notes += [source or f"{record.confidence or 0:.0%} likely a revision"] * (not read.is_unread)
            heading = Text.assemble(
                (" and ".join(found), "bold yellow"),
                f"  {excerpt(record.agent, 40)}  ",
                (f"{', '.join(notes)}  {excerpt(read.where)}".strip(), "dim"),
            )
            out.print(
                heading, f"    {excerpt(record.evidence or read.post.text, 300)}", sep="\n", soft_wrap=True
            )
    kinds = ", ".join(count(totals[kind], kind) for kind in ("correction", "retraction", "concession"))
    out.print(f"{count(totals['post'], 'post')}: {kinds}, {totals['unread']:,} unread")


def print_scores(scores: Scores) -> None:
    def cell(estimate: Estimate | None) -> str:
        return "–" if estimate is None else f"{estimate}"

    out = console()
    figures = table("", "labelled", "found", "precision", "recall", "F1")
    rows = {
        "revisions": scores.revisions,
        "clear ones": scores.clear_revisions,
        "concessions": scores.concessions,
    }
    for name, row in rows.items():
        if name != "clear ones" or row != scores.revisions:
            cells = map(cell, (row.precision, row.recall, row.f1))
            figures.add_row(name, f"{row.labelled:,}", f"{row.predicted:,}", *cells)
    out.print(f"{count(scores.posts, 'labelled post')}. In brackets: 95% intervals.\n")
    out.print(figures)
    if scores.share_error_points:
        shares = table("mission", "posts", "labelled share", "found share")
        for team in scores.shares:
            ratios = f"{team.labelled_ratio:.1%}", f"{team.predicted_ratio:.1%}"
            shares.add_row(excerpt(team.team, 40), f"{team.posts:,}", *ratios)
        out.print()
        out.print(shares)
        out.print(f"\nMean error in a mission's share: {scores.share_error_points:.1f} points.")
