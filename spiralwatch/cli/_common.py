"""What the subcommands share: settings, and reporting problems."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spiralwatch.errors import SpiralwatchError
from spiralwatch.text import printable

if TYPE_CHECKING:
    from spiralwatch.settings import Settings

config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="SPIRALWATCH_CONFIG",
    help="A TOML file of settings.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
url_option = click.option("--url", help="The running service.  [default: http://127.0.0.1:8471]")
database_option = click.option(
    "--database", metavar="URL", help="A SQLAlchemy URL.  [default: SQLite in your data folder]"
)


def listen_options(command: Callable[..., None]) -> Callable[..., None]:
    host = click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
    return host(click.option("--port", type=int, help="The port.  [default: 8471]")(command))


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """One line and exit status 1, in place of a traceback."""
    try:
        yield
    except SpiralwatchError as problem:
        raise click.ClickException(printable(str(problem))) from None


def settings_from(config: Path | None, **flags: Any) -> "Settings":
    from spiralwatch.settings import load_settings

    with plain_errors():
        return load_settings(config, **flags)


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(value))


class Problems:
    """Reports each bad line as it is met. The good lines are still used, and the exit status is 1."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, where: str, cause: object) -> None:
        self.count += 1
        click.echo(printable(f"{where}: {cause}"), err=True)

    def exit_if_any(self) -> None:
        if self.count:
            sys.exit(1)
