"""`spiralwatch watch`"""

import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import Problems, config_option, settings_from
from spiralwatch.cli._sources import mapping_option, mission_option
from spiralwatch.text import count, printable

if TYPE_CHECKING:
    from spiralwatch.client.transport import Transport
    from spiralwatch.ingest.follow.follower import Follower
    from spiralwatch.ingest.mapping import Mapping
    from spiralwatch.ingest.records import Record

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 2


@click.command("watch")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--to",
    metavar="URL",
    help="http://HOST:PORT or kafka://BOOTSTRAP/TOPIC.  [default: http://127.0.0.1:8471]",
)
@mission_option
@mapping_option
@click.option(
    "--settle",
    "settle_s",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=5,
    show_default=True,
    help="How long a Markdown file must be unchanged for its last post to count as finished.",
)
@click.option(
    "--state",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to remember how far the file has been sent.  [default: in your data folder]",
)
@click.option("--once", is_flag=True, help="Send what is new, and stop.")
@config_option
def command(
    path: Path,
    to: str | None,
    mission: str | None,
    mapping: "Mapping",
    settle_s: float,
    state: Path | None,
    once: bool,
    config: Path | None,
) -> None:
    """Follow a JSON Lines, CSV or Markdown log, live."""
    import platformdirs

    from spiralwatch.client.transport import DeliveryError, open_transport
    from spiralwatch.ingest.follow.follower import CannotFollow, Follower
    from spiralwatch.ingest.logs import Log
    from spiralwatch.ingest.records import digest

    if path == Path("-") or (path.exists() and not path.is_file()):
        raise click.UsageError("PATH must be a file; `spiralwatch send -` reads a pipe")
    if not path.exists():
        if once:
            raise click.ClickException(printable(f"{path}: no such file"))
        _say(f"{path} does not exist yet; waiting for it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open_transport(to, settings_from(config)) as transport:
            key = digest(repr((path.absolute(), transport.name, mission, mapping)))
            state = state or platformdirs.user_data_path("spiralwatch") / "watch" / f"{key}.json"
            state.parent.mkdir(parents=True, exist_ok=True)
            sender = _Sender(transport, patient=not once)
            _say(f"Watching {path}, and sending to {transport.name}.")
            _follow(Follower(Log(path, mapping, mission), state, sender.deliver, settle_s), once)
    except DeliveryError as error:
        raise click.ClickException(printable(str(error))) from None
    except (CannotFollow, OSError) as error:
        raise click.ClickException(printable(f"{path}: {error}")) from None
    click.echo(f"Sent {count(sender.sent, 'new event')} to {transport.name}.")
    sender.problems.exit_if_any()


def _follow(follower: "Follower", once: bool) -> None:
    try:
        while (more := follower.poll(last=once)) or not once:
            time.sleep(0 if more else _POLL_SECONDS)
    except KeyboardInterrupt:
        pass  # the position is saved after each delivery
    finally:
        follower.close()


class _Sender:
    def __init__(self, transport: "Transport", patient: bool) -> None:
        self._transport, self._patient = transport, patient
        self._missions: set[str] = set()
        self.problems = Problems()
        self.sent = 0

    def deliver(self, records: list["Record"]) -> None:
        """Waits for a service that is down. The file is the queue."""
        from spiralwatch.client.transport import DeliveryError
        from spiralwatch.events import BadEvent

        places, events = [], []
        for where, event in records:
            if isinstance(event, BadEvent):
                self.problems.report(where, event)
            else:
                places.append(where)
                events.append(event)
        was_down = False
        while True:
            try:
                receipt = self._transport.send(events, patience_s=_RETRY_SECONDS)
                break
            except DeliveryError as error:
                if not (error.retryable and self._patient):
                    raise
                if not was_down:
                    _say(f"{error}. Nothing is lost: trying again until it works.")
                was_down = True
                time.sleep(_RETRY_SECONDS / 2)
        if was_down:
            _say(f"{self._transport.name} is back.")
        for position, cause in receipt.rejected:
            self.problems.report(places[position], cause)
        self.sent += receipt.accepted
        for mission in sorted({event.mission for event in events} - self._missions):
            self._missions.add(mission)
            _say(f"Sending to the mission {mission}.")


def _say(progress: str) -> None:
    click.echo(printable(progress), err=True)
