"""The `spiralwatch` command. Each public module here defines one subcommand, named `command`."""

import importlib
import pkgutil

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spiralwatch")
def main() -> None:
    """Watch teams of LLM agents, and get paged when one spirals."""


for _module in pkgutil.iter_modules(__path__):
    if not _module.name.startswith("_"):
        main.add_command(importlib.import_module(f"{__name__}.{_module.name}").command)
