from pathlib import Path

import click

from spiralwatch.cli._common import (
    config_option,
    json_option,
    plain_errors,
    print_json,
    settings_from,
    url_option,
)


@click.command("status")
@click.argument("mission", required=False)
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=30, show_default=True, help="Missions to list."
)
@json_option
@url_option
@config_option
def command(mission: str | None, limit: int, as_json: bool, url: str | None, config: Path | None) -> None:
    """Report on a running service's missions, or on one."""
    from spiralwatch.cli._remote import Remote
    from spiralwatch.terminal.report import print_fleet, print_reports

    with plain_errors():
        remote = Remote(settings_from(config, url=url))
        if as_json:
            print_json(remote.fleet(limit) if mission is None else remote.summary(mission))
        elif mission is None:
            print_fleet(remote.fleet(limit))
        else:
            print_reports(remote, [mission])
