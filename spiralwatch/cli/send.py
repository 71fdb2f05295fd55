"""`spiralwatch send`"""

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import Problems, config_option, plain_errors, settings_from
from spiralwatch.cli._sources import reads_sources
from spiralwatch.text import count, printable

if TYPE_CHECKING:
    from spiralwatch.client.replay import Line
    from spiralwatch.client.transport import Receipt, Transport
    from spiralwatch.ingest.files import Record

# The bar needs a total. Input that is longer than this is shown as a count, and not held in memory.
_READ_AHEAD_EVENTS = 100_000


@click.command("send")
@reads_sources
@click.option(
    "--to",
    metavar="URL",
    help="http://HOST:PORT or kafka://BOOTSTRAP/TOPIC.  [default: http://127.0.0.1:8471]",
)
@click.option(
    "--speed",
    metavar="N",
    type=click.FloatRange(min=0, min_open=True),
    help="Replay at N times the recorded pace.  [default: as fast as possible]",
)
@click.option("--live", is_flag=True, help="Stamp events as they are sent, so that alerts page as if new.")
@config_option
def command(
    records: Iterator["Record"], to: str | None, speed: float | None, live: bool, config: Path | None
) -> None:
    """Send recorded events to a running service, or to Kafka."""
    from spiralwatch.client.replay import batches
    from spiralwatch.client.transport import Receipt, open_transport
    from spiralwatch.ingest.recorded import with_times
    from spiralwatch.ingest.records import saying_more_follows

    with plain_errors():
        transport = open_transport(to, settings_from(config))
    records = records if live else saying_more_follows(with_times(records))
    problems, total = Problems(), Receipt()
    stopped = None
    try:
        with transport, _progress(_good_lines(records, problems)) as (lines, advance):
            for batch in batches(lines, speed, _sleep):
                stopped = _send(batch, transport, live, total, problems)
                if stopped:
                    raise click.ClickException(printable(stopped))
                advance(len(batch))
    finally:
        if total.settled or not stopped:
            click.echo(_result(total, transport, problems))
    problems.exit_if_any()


def _good_lines(records: Iterator["Record"], problems: Problems) -> Iterator["Line"]:
    from spiralwatch.client.replay import Line
    from spiralwatch.events import BadEvent

    for where, event in records:
        if isinstance(event, BadEvent):
            problems.report(where, event)
        else:
            yield Line(where, event)


def _send(
    batch: list["Line"], transport: "Transport", live: bool, total: "Receipt", problems: Problems
) -> str | None:
    """Returns why it had to stop, if it had to."""
    from msgspec.structs import replace

    from spiralwatch.client.transport import DeliveryError

    # The receiver stamps an event that has no time, which leaves a second send a duplicate of the first.
    events = [replace(event, ts=None) if live else event for _where, event in batch]
    stopped = None
    try:
        # A wrong address should be told at once, but a restart should not end a long replay.
        receipt = transport.send(events, patience_s=60 if total.settled else 3)
    except DeliveryError as error:
        receipt = error.receipt
        stopped = str(error)
        if total.settled or receipt.settled or error.uncertain:
            stopped += f" (stopped at {batch[receipt.settled].where})"
    for position, cause in receipt.rejected:
        problems.report(batch[position].where, cause)
    total.extend(receipt)
    return stopped


def _sleep(seconds: float) -> None:
    from spiralwatch.events.times import format_duration

    if seconds > 60:
        click.echo(f"The next event is due in {format_duration(seconds)}; raise --speed to hurry.", err=True)
    time.sleep(min(seconds, 1e9))


@contextlib.contextmanager
def _progress(lines: Iterator["Line"]) -> Iterator[tuple[Iterator["Line"], Callable[[int], None]]]:
    if not sys.stderr.isatty():
        yield lines, lambda _sent: None
        return
    from rich import progress
    from rich.console import Console

    ahead = list(itertools.islice(lines, _READ_AHEAD_EVENTS))
    columns = ("Sending", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=len(ahead) if len(ahead) < _READ_AHEAD_EVENTS else None)
        yield itertools.chain(ahead, lines), lambda sent: bar.advance(task, sent)


def _result(total: "Receipt", transport: "Transport", problems: Problems) -> str:
    result = f"Sent {count(total.accepted + total.duplicates, 'event')} to {transport.name}"
    if transport.knows_duplicates:
        result += f": {total.accepted:,} new, {count(total.duplicates, 'duplicate')}"
    return f"{result}; {problems.count:,} rejected." if problems.count else f"{result}."
