import sys
from pathlib import Path

import click

from spiralwatch.cli._common import config_option, plain_errors, settings_from


@click.command("notify")
@click.option("--test", is_flag=True, help="Send a test page, and resolve it.")
@config_option
def command(test: bool, config: Path | None) -> None:
    """Try each receiver that is configured."""
    import asyncio

    from spiralwatch.alerts.trial import try_receivers

    if not test:
        raise click.UsageError("give --test to send a test page to each receiver; it may wake someone")
    with plain_errors():
        trials = asyncio.run(try_receivers(settings_from(config)))
    for trial in trials:
        click.echo(f"{trial.receiver}: {'ok' if trial.passed else 'FAILED'}: {trial.story}")
    if not all(trial.passed for trial in trials):
        sys.exit(1)
