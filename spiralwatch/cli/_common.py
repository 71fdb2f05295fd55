"""What the subcommands share: settings, and reporting problems."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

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


def settings_from(config: Path | None, **flags: Any) -> "Settings":
    from spiralwatch.settings import BadSettings, load_settings

    try:
        return load_settings(config, **flags)
    except BadSettings as problem:
        raise click.ClickException(str(problem)) from None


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
