import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import (
    Problems,
    config_option,
    json_option,
    plain_errors,
    print_json,
    settings_from,
    url_option,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spiralwatch.health.reader import Reader
    from spiralwatch.health.summary import Summary


@click.command("compare")
@click.argument("missions", nargs=-1, metavar="[A B]")
@click.option("--by", "label", metavar="LABEL", help="Group all missions by this label instead.")
@click.option(
    "--in",
    "recordings",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Take the fleet from these recorded files, and not from the service.",
)
@json_option
@url_option
@config_option
def command(
    missions: tuple[str, ...],
    label: str | None,
    recordings: tuple[Path, ...],
    as_json: bool,
    url: str | None,
    config: Path | None,
) -> None:
    """Put two missions side by side.

    A and B are each a recorded file that holds one mission, or a mission's name.
    """
    from spiralwatch.cli._remote import Remote
    from spiralwatch.health.comparison import Distribution, compare
    from spiralwatch.ingest.files import read_paths
    from spiralwatch.ingest.recorded import analyse
    from spiralwatch.terminal.comparison import print_comparison, print_groups

    if len(missions) != (0 if label else 2):
        raise click.UsageError("give two missions, or --by LABEL")
    settings, problems = settings_from(config, url=url), Problems()
    with plain_errors(), contextlib.ExitStack() as stack:

        def recorded(paths: "Sequence[Path]") -> "tuple[Reader, list[str]]":
            return stack.enter_context(analyse(read_paths(paths), settings, problems.report))

        def summary(name: str) -> "Summary":
            if name not in files:
                return fleet.summary(name)
            reader, names = recorded([Path(name)])
            if len(names) != 1:
                hint = f": name two of them, with --in {name}" if names else ""
                raise click.ClickException(f"{name} holds {len(names)} missions{hint}")
            return reader.summary(names[0])

        fleet = recorded(recordings)[0] if recordings else Remote(settings)
        if label:
            grouping = fleet.groups(label)
            if label not in grouping.labels:
                raise click.ClickException(
                    f"no mission has the label {label!r}; they have {grouping.labels or 'none'}"
                )
            print_json(grouping) if as_json else print_groups(grouping)
        else:
            files = set() if recordings else {name for name in missions if _is_path(name)}
            a, b = map(summary, missions)
            needs_no_service = files == set(missions) and url is None
            result = compare(a, b, Distribution(0, {}) if needs_no_service else fleet.distribution())
            print_json(result) if as_json else print_comparison(result)
    problems.exit_if_any()


def _is_path(name: str) -> bool:
    """A mistyped file must be reported as that, and not looked for in the service."""
    with contextlib.suppress(OSError):
        return Path(name).exists() or Path(name).suffix.lower() in (".json", ".jsonl", ".ndjson", ".zip")
    return False
