from pathlib import Path

import click

from spiralwatch.cli._stored import stored_mission_options, stored_pipeline


@click.command("export")
@stored_mission_options
@click.option("--concessions", is_flag=True, help="Print the concession ledger, as CSV.")
def command(mission: str, concessions: bool, database: str | None, config: Path | None) -> None:
    """Print a stored mission as events that `analyze` reads."""
    from spiralwatch.health.ledger import ledger_csv
    from spiralwatch.health.reader import Reader
    from spiralwatch.pipeline.actions import export

    with stored_pipeline(config, database) as pipeline:
        reader = Reader(pipeline.database, pipeline.settings, pipeline.clock)
        click.get_binary_stream("stdout").writelines((ledger_csv if concessions else export)(reader, mission))
