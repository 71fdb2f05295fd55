"""What a mission's text suggests, set apart from what is certain."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spiralwatch.suspects.results import Quote, Suspects
from spiralwatch.terminal.style import indented
from spiralwatch.text import count, excerpt

_SHOWN = 3  # of each kind


def suspect_parts(suspects: Suspects) -> Iterator[RenderableType]:
    for residue in suspects.residue[:_SHOWN]:
        slots = excerpt(", ".join(write.slot or "" for write in residue.writes), 120)
        yield _title("Suspected residue", f"in {slots}")
        yield _quotes(*(("holds", write) for write in residue.writes[:_SHOWN]))
        yield indented(residue.notice)
    for back in suspects.resurfaced[:_SHOWN]:
        yield _title("A retracted claim is back", "by its text" if back.by == "text" else "by `derived_from`")
        yield _quotes(("claim", back.claim), ("retracted", back.retraction), ("again", back.again))
    for shared in suspects.shared_sources[:_SHOWN]:
        source = excerpt(shared.source, 60) + ", which is retracted" * shared.retracted
        yield _title("One source", f"{count(len(shared.agents), 'agent')} agree, and all go back to {source}")
        origin = [("source", shared.origin)] if shared.origin else []
        yield _quotes(*origin, *(("says", statement) for statement in shared.statements[:_SHOWN]))
    lists = (suspects.residue, suspects.resurfaced, suspects.shared_sources)
    if rest := sum(max(0, len(listed) - _SHOWN) for listed in lists):
        yield Text(f"and {rest} more", "dim")
    if any(lists) and suspects.from_event > 1:
        yield Text(f"Events before number {suspects.from_event:,} were not all searched.", "dim")


def _title(title: str, rest: str) -> Text:
    return Text.assemble((title, "bold"), f" ({rest})")


def _quotes(*quotes: tuple[str, Quote]) -> Padding:
    lines = Table.grid(padding=(0, 1))
    lines.add_column(style="dim", no_wrap=True)
    for role, quote in quotes:
        where = f"post {quote.number}" if quote.slot is None else excerpt(quote.slot, 24)
        lines.add_row(f"{role}: {where}, {excerpt(quote.agent, 20)}:", excerpt(quote.text, 150))
    return Padding(lines, (0, 0, 0, 4), expand=False)
