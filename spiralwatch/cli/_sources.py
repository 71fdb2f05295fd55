"""The arguments of the commands that read files."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from spiralwatch.ingest.mapping import Mapping


def _load_mapping(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> "Mapping":
    from spiralwatch.ingest.mapping import BadMapping, load_mapping

    try:
        return load_mapping(given)
    except BadMapping as problem:
        raise click.BadParameter(str(problem)) from None


mission_option = click.option(
    "--mission", help="The mission of everything read.  [default: what the source says, or its name]"
)
mapping_option = click.option(
    "--mapping",
    multiple=True,
    callback=_load_mapping,
    metavar="FIELD=NAME|FILE",
    help="What a foreign log calls a field, such as agent=author. Repeat it, or give a TOML file.",
)


def reads_sources(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds PATH..., --mapping and --mission, and passes the command `records`: an iterator of `Record`."""

    @click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False))
    @mission_option
    @mapping_option
    @functools.wraps(command)
    def with_records(paths: tuple[str, ...], mission: str | None, mapping: "Mapping", **rest: Any) -> Any:
        from spiralwatch.ingest.files import read_paths

        return command(records=read_paths(map(Path, paths), mapping, mission), **rest)

    return with_records
