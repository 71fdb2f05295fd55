import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spiralwatch.cli._common import config_option, listen_options, plain_errors, settings_from

if TYPE_CHECKING:
    from spiralwatch.api.service import Service
    from spiralwatch.settings import Settings


@click.command("demo")
@listen_options
@click.option(
    "--to", metavar="URL", help="Feed a running service instead, which stores it and pages as it is set to."
)
@config_option
def command(to: str | None, config: Path | None, **flags: Any) -> None:
    """Watch two simulated missions, of which one spirals.

    Stores nothing in your database, and pages nobody.
    """
    settings = settings_from(config, **flags)
    with plain_errors():
        _feed(to, settings) if to else _serve(settings.offline().model_copy(update={"public_url": None}))


def _feed(url: str, settings: "Settings") -> None:
    from spiralwatch.client.transport import open_transport
    from spiralwatch.demo import script

    with open_transport(url, settings) as transport:
        click.echo(f"sending two simulated missions to {transport.name}; Ctrl-C stops", err=True)
        for batch, pause_seconds in script():
            transport.send(batch, patience_s=300)
            time.sleep(pause_seconds)


def _serve(settings: "Settings") -> None:
    from spiralwatch.api import server
    from spiralwatch.store.database import scratch_database

    with server.listen(settings) as listener, scratch_database() as database:
        service = server.service_on(database, settings, listener)
        service.extra_loops.append(lambda: _play(service))
        server.run(service, listener)


async def _play(service: "Service") -> None:
    import asyncio

    from spiralwatch.alerts.notification import mission_path
    from spiralwatch.demo import HEALTHY, SPIRALLING, script
    from spiralwatch.terminal.report import print_reports

    base_url = service.settings.base_url
    click.echo(f"Two teams are at work, {HEALTHY} and {SPIRALLING}. Watch them at {base_url}", err=True)
    reported = False
    for batch, pause_seconds in script():
        await service.ingest(batch, "http")
        if not reported and any(
            alert.name == "CorrectionSpiral" for alert in service.reader.summary(SPIRALLING).alerts
        ):
            reported = True
            print_reports(service.reader, [SPIRALLING])
            click.echo(f"The posts behind it: {base_url}{mission_path(SPIRALLING)}  (Ctrl-C stops)", err=True)
        await asyncio.sleep(pause_seconds)
