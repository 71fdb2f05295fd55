from pathlib import Path

import click

from spiralwatch.cli._stored import stored_mission_options, stored_pipeline
from spiralwatch.text import printable


@click.command("recompute")
@stored_mission_options
def command(mission: str, database: str | None, config: Path | None) -> None:
    """Rebuild a stored mission after a change of settings."""
    from spiralwatch.pipeline.actions import recompute

    with stored_pipeline(config, database) as pipeline:
        recompute(pipeline, mission)
    click.echo(printable(f"recomputed {mission}"))
