from collections.abc import Iterator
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
)
from spiralwatch.cli._sources import reads_sources

if TYPE_CHECKING:
    from spiralwatch.ingest.files import Record


@click.command("analyze")
@reads_sources
@json_option
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the page, as one file.",
)
@config_option
def command(records: "Iterator[Record]", as_json: bool, html: Path | None, config: Path | None) -> None:
    """Report on recorded events, with no server."""
    from spiralwatch.ingest.recorded import analyse

    problems = Problems()
    with plain_errors(), analyse(records, settings_from(config), problems.report) as (reader, names):
        if as_json:
            summaries = [reader.summary(name) for name in names]
            print_json({"missions": summaries, "suspects": {name: reader.suspects(name) for name in names}})
        else:
            from spiralwatch.terminal.report import print_reports

            print_reports(reader, names)
        if html and names:
            from spiralwatch.pages.standalone import standalone_page

            try:
                html.write_text(standalone_page(reader, names), encoding="utf-8")
            except OSError as error:
                raise click.FileError(str(html), error.strerror) from None
    problems.exit_if_any()
