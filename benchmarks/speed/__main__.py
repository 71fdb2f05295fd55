import contextlib
import functools
import sys

import click

from benchmarks.speed import peers
from benchmarks.speed.commands import commands
from benchmarks.speed.fleet import fleet
from benchmarks.speed.growth import growth
from benchmarks.speed.throughput import http, kafka
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres

PARTS = {part.__name__: part for part in (kafka, http, fleet, growth, commands)}


class Run(contextlib.ExitStack):
    """What the parts share. A server starts when the first of them needs it."""

    def __init__(self, quick):
        super().__init__()
        self.rounds = range(1 if quick else 3)
        self._divisor = 5 if quick else 1

    def scaled(self, count):
        return count // self._divisor

    @functools.cached_property
    def kafka(self):
        return self.enter_context(Kafka())

    @functools.cached_property
    def postgres(self):
        return self.enter_context(Postgres(durable=True))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--quick", is_flag=True, help="A fifth of the events, and one round.")
def main(parts, quick):
    """Print the table of speeds, or those parts of it. Needs Linux, and the programs of .ci/install."""
    parts = parts or PARTS
    if {"kafka", "http"} & set(parts):
        peers.python()
    print("| | measured | target |\n| --- | --- | --- |")
    with Run(quick) as run:
        for name in parts:
            for row in PARTS[name](run):
                print(f"| {' | '.join(row)} |")
                sys.stdout.flush()


main()
