from pathlib import Path

import click

from spiralwatch.cli._stored import stored_mission_options, stored_pipeline
from spiralwatch.text import printable


@click.command("delete")
@stored_mission_options
@click.confirmation_option(prompt="Delete the mission and all its events?")
def command(mission: str, database: str | None, config: Path | None) -> None:
    """Delete a stored mission, for good."""
    from spiralwatch.pipeline.actions import delete

    with stored_pipeline(config, database) as pipeline:
        delete(pipeline, mission)
    click.echo(printable(f"deleted {mission}"))
