"""The rolling share, drawn in block characters."""

from collections.abc import Sequence

from rich.text import Text

from spiralwatch.detectors.timeline import Point
from spiralwatch.terminal.style import when

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ROWS = 7


def share_chart(points: Sequence[Point], threshold: float, width: int) -> Text:
    """Rows are scaled so that the threshold falls on a row's edge, and all above it is red."""
    highest = max(point.rolling_share for point in points)
    below = max((rows for rows in range(1, _ROWS) if _ROWS * threshold / rows >= highest), default=1)
    step = threshold / below
    columns = [points[index * len(points) // width].rolling_share for index in range(width - 1)]
    columns.append(points[-1].rolling_share)
    chart = Text(no_wrap=True, overflow="crop")
    for row in reversed(range(max(below + 1, min(_ROWS, int(highest / step) + 1)))):
        bars = "".join(_BLOCKS[max(0, min(8, round(8 * (share / step - row))))] for share in columns)
        chart.append(f"{row * step:5.0%} │", "dim")
        chart.append(bars.replace(" ", "_") if row == below else bars, "red" if row >= below else "cyan")
        chart.append(" threshold\n" if row == below else "\n", "dim")
    first, last = (f"post {point.post:,}, {when(point.at)}" for point in (points[0], points[-1]))
    return chart.append(f"{'':7}{first}  {last:>{max(0, width - len(first) - 2)}}", "dim")
