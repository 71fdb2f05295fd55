from pathlib import Path
from typing import Any

import click

from spiralwatch.cli._common import (
    config_option,
    database_option,
    listen_options,
    plain_errors,
    settings_from,
)


@click.command("serve")
@listen_options
@database_option
@click.option("--kafka", metavar="BOOTSTRAP", help="Also consume events from these Kafka brokers.")
@click.option("--topic", help="The topic to consume.  [default: spiralwatch.events]")
@config_option
def command(config: Path | None, **flags: Any) -> None:
    """Run the service."""
    from spiralwatch.api import server
    from spiralwatch.store.database import open_database

    settings = settings_from(config, **flags)
    with plain_errors(), server.listen(settings) as listener, open_database(settings) as database:
        server.run(server.service_on(database, settings, listener), listener)
