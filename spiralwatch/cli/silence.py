from pathlib import Path

import click

from spiralwatch.cli._common import config_option, plain_errors, settings_from, url_option
from spiralwatch.text import printable


@click.command("silence")
@click.argument("mission")
@click.option("--minutes", type=click.FloatRange(0), default=60, show_default=True, help="0 ends a silence.")
@url_option
@config_option
def command(mission: str, minutes: float, url: str | None, config: Path | None) -> None:
    """Hold a mission's pages for a time."""
    from spiralwatch.cli._remote import Remote, mission_api

    with plain_errors():
        remote = Remote(settings_from(config, url=url))
        remote.request("POST", f"{mission_api(mission)}/silence", params={"minutes": minutes})
    click.echo(
        printable(f"{mission} is silenced for {minutes:g} minutes" if minutes else f"{mission} pages again")
    )
