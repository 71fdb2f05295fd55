"""What the write gate adds to an ordinary write, on the reference memory server.

    python -m benchmarks.gate [--writes N] [--entities N] [--database URL]

One client writes by turns through a gate and straight to a second server, so that both meet the same load.
"""

import asyncio
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import click
from fastmcp import Client

from tests.gate.team import gate_command, stdio
from tests.services.programs import memory_server_command
from tests.services.util import wait_until
from tests.support import Server

WARM_UP = 30
ROUND = 10  # writes to one side before the other has its turn
PAUSES_SECONDS = {"with a pause after each": 0.03, "back to back": 0}


def seeded(file, entities):
    observations = [f"Part {n} is owned by the platform team and was last reviewed in May" for n in range(5)]
    rows = (
        {"type": "entity", "name": f"e{n}", "entityType": "part", "observations": observations}
        for n in range(entities)
    )
    file.write_text("\n".join(map(json.dumps, rows)))
    return str(file)


async def write_ms(client, number, entities):
    additions = [{"entityName": f"e{number % entities}", "contents": [f"Check {number} passed on staging"]}]
    started = time.perf_counter()
    result = await client.call_tool_mcp("add_observations", {"observations": additions})
    elapsed_ms = (time.perf_counter() - started) * 1000
    assert not result.is_error, result
    return elapsed_ms


async def measure(folder, url, writes, entities):
    server = memory_server_command()
    gated = gate_command("--mission", "benchmark", "--agent", "builder", "--url", url, "--", *server)
    sides = [stdio(command, folder / "log", MEMORY_FILE_PATH=seeded(folder / name, entities))
             for name, command in (("direct.jsonl", server), ("gated.jsonl", gated))]  # fmt: skip
    async with Client(sides[0]) as direct, Client(sides[1]) as through_gate:
        for number in range(WARM_UP):
            for client in (direct, through_gate):
                await write_ms(client, number, entities)
        done = WARM_UP
        for name, pause_seconds in PAUSES_SECONDS.items():
            plain, guarded = [], []
            for _ in range(writes // ROUND):
                for client, times in ((direct, plain), (through_gate, guarded)):
                    for number in range(done, done + ROUND):
                        times.append(await write_ms(client, number, entities))
                        await asyncio.sleep(pause_seconds)
                done += ROUND
            medians = [statistics.median(times) for times in (plain, guarded)]
            tails = [statistics.quantiles(times, n=20)[18] for times in (plain, guarded)]
            print(
                f"{name}: the gate adds {medians[1] - medians[0]:.1f} ms at the median"
                f" ({medians[0]:.1f} to {medians[1]:.1f} ms; 95th percentile {tails[0]:.1f} to {tails[1]:.1f} ms)"
            )
    return done


@click.command()
@click.option("--writes", default=300, show_default=True, type=click.IntRange(2 * ROUND))
@click.option(
    "--entities", default=100, show_default=True, help="In memory at the start, with 5 observations each."
)
@click.option("--database", help="An empty database.  [default: SQLite, in a temporary folder]")
def main(writes, entities, database):
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database=database or f"sqlite:///{folder}/s.db") as service,
    ):
        done = asyncio.run(measure(Path(folder), service.url, writes, entities))
        # Each entity's first sight is reported as well.
        wait_until(lambda: service.health("benchmark")["memory"]["writes"] == done + min(done, entities))
    print(f"all {done} writes were reported; {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
