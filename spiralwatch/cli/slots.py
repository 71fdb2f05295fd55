from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import (
    config_option,
    json_option,
    plain_errors,
    print_json,
    settings_from,
    url_option,
)
from spiralwatch.text import printable

if TYPE_CHECKING:
    from collections.abc import Iterator

    from spiralwatch.guard.overview import Overview


@click.group("slots")
def command() -> None:
    """Inspect, unlock and freeze the slots behind the write gate."""


def _subcommand(function: Callable[..., None]) -> click.Command:
    return command.command()(click.argument("mission")(url_option(config_option(function))))


@_subcommand
@json_option
def show(mission: str, url: str | None, config: Path | None, as_json: bool) -> None:
    """The writes that were stopped, and what is locked or frozen."""
    from spiralwatch.cli._remote import Remote, mission_api
    from spiralwatch.guard.overview import Overview

    with plain_errors():
        found = Remote(settings_from(config, url=url)).get(Overview, f"{mission_api(mission)}/guard")
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(map(printable, _lines(found))) or "Nothing is held, locked or frozen.")


@_subcommand
@click.argument("slot")
@click.option("--reason", help="Kept in the mission's log.")
def unlock(mission: str, url: str | None, config: Path | None, slot: str, reason: str | None) -> None:
    """Let agents write to a locked slot again. Its value stays."""
    _decide(mission, url, config, "unlock", slot=slot, **({"reason": reason} if reason else {}))
    click.echo(printable(f"Unlocked {slot}."))


@_subcommand
@click.argument("slot")
@click.argument("hold")
def approve(mission: str, url: str | None, config: Path | None, slot: str, hold: str) -> None:
    """Unlock a slot, and let the held or rejected write HOLD pass."""
    _decide(mission, url, config, "approve", slot=slot, hold=hold)
    click.echo("Approved. It is written when an agent repeats it, within a day.")


@_subcommand
@click.argument("pattern")
def freeze(mission: str, url: str | None, config: Path | None, pattern: str) -> None:
    """Let no agent change the slots that match, such as 'reference/*'."""
    _decide(mission, url, config, "freeze", pattern=pattern)
    click.echo(printable(f"Froze {pattern}."))


@_subcommand
@click.argument("pattern")
def unfreeze(mission: str, url: str | None, config: Path | None, pattern: str) -> None:
    """Undo `freeze`."""
    _decide(mission, url, config, "unfreeze", pattern=pattern)
    click.echo(printable(f"Unfroze {pattern}."))


def _decide(mission: str, url: str | None, config: Path | None, action: str, **parameters: str) -> None:
    from spiralwatch.cli._remote import Remote, mission_api

    with plain_errors():
        remote = Remote(settings_from(config, url=url))
        remote.request("POST", f"{mission_api(mission)}/{action}", params=parameters)


def _lines(found: "Overview") -> "Iterator[str]":
    for lock in found.locked:
        yield f"locked    {lock.slot}  since {lock.since:%Y-%m-%d %H:%M} UTC"
    for frozen in found.frozen:
        yield f"frozen    {frozen.pattern}" + "  (in the settings)" * frozen.from_settings
    for hold in found.holds:
        until = f", until {hold.expires_at:%H:%M}" if hold.state == "held" else ""
        yield f"{hold.state:<9} {hold.slot}  hold {hold.id} at {hold.at:%Y-%m-%d %H:%M}{until} UTC"
        yield f"  stood:    {hold.standing}  (corrected by {hold.corrected_by})"
        yield f"  proposed: {hold.proposed}"
        for witness in hold.witnesses:
            evidence = ", ".join(witness.evidence) or "none"
            yield f"  by {witness.agent}: {witness.justification or 'no justification'}  (evidence: {evidence})"
