"""For the commands that work on the database itself, whether or not the service is running."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import config_option, database_option, plain_errors, settings_from

if TYPE_CHECKING:
    from spiralwatch.pipeline import Pipeline


def stored_mission_options(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("mission")(database_option(config_option(command)))


@contextlib.contextmanager
def stored_pipeline(config: Path | None, database: str | None) -> Iterator["Pipeline"]:
    from spiralwatch.pipeline import Pipeline
    from spiralwatch.store.database import open_database

    settings = settings_from(config, database=database)
    with plain_errors(), open_database(settings) as opened:
        yield Pipeline(opened, settings)
