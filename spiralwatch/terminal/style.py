"""What the reports share."""

from datetime import datetime

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from spiralwatch.alerts.catalog import Status
from spiralwatch.text import printable

COLOURS: dict[Status, str] = {"healthy": "green", "warning": "yellow", "critical": "red"}
_WIDEST = 110


def console() -> Console:
    """Agents' text is never markup."""
    out = Console(markup=False, emoji=False, highlight=False)
    out.width = min(out.width, _WIDEST) if out.is_terminal else _WIDEST
    if hasattr(out.file, "reconfigure"):
        out.file.reconfigure(errors="replace")  # a terminal that is not UTF-8 still gets the report
    return out


def badge(status: Status) -> Text:
    return Text(f" {status.upper()} ", f"bold reverse {COLOURS[status]}")


def table(*headers: str, text_columns: int = 1) -> Table:
    """Text on the left, and figures aligned right."""
    made = Table(box=None, header_style="dim", pad_edge=False)
    for index, header in enumerate(headers):
        made.add_column(header, justify="left" if index < text_columns else "right", overflow="fold")
    return made


def indented(lines: str) -> Padding:
    return Padding("\n".join(map(printable, lines.splitlines())), (0, 0, 0, 4), expand=False)


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
