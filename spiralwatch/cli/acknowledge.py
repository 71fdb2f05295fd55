from pathlib import Path

import click

from spiralwatch.cli._common import config_option, plain_errors, settings_from, url_option
from spiralwatch.text import printable


@click.command("acknowledge")
@click.argument("mission")
@click.argument("alert_id", type=int, required=False)
@url_option
@config_option
def command(mission: str, alert_id: int | None, url: str | None, config: Path | None) -> None:
    """Say that somebody is on a mission's alerts, or on one."""
    from spiralwatch.cli._remote import Remote, mission_api

    with plain_errors():
        remote = Remote(settings_from(config, url=url))
        firing = [
            a for a in remote.summary(mission).alerts if a.state == "firing" and alert_id in (None, a.id)
        ]
        if not firing:
            raise click.ClickException(
                "nothing is firing" if alert_id is None else f"alert {alert_id} is not firing"
            )
        for alert in firing:
            remote.request("POST", f"{mission_api(mission)}/alerts/{alert.id}/acknowledge")
            click.echo(printable(f"acknowledged {alert.name} #{alert.id}: {alert.summary}"))
