"""The commands, from start to exit."""

import functools
import statistics

from benchmarks.speed import measure, traffic
from benchmarks.speed.measure import Row
from tests.resilience.rig import Topic
from tests.support import cli


def _seconds(*arguments):
    return measure.seconds(lambda: cli(*arguments).check_returncode())


def commands(run):
    helps = [_seconds("--help") for _ in range(9)]
    yield Row("spiralwatch --help", f"{1000 * statistics.median(helps):.0f} ms", "under 300 ms")
    with measure.scratch() as folder:
        path = folder / "events.jsonl"

        def record(events):
            path.write_bytes(b"\n".join(map(traffic.encode, events)))

        for count, missions in [(100, 1), (run.scaled(100_000), 100)]:
            record(traffic.history(count, missions))
            yield Row(
                f"analyze --json, {count:,} declared posts", f"{_seconds('analyze', '--json', path):.2f} s"
            )
            with measure.service() as server:
                yield Row("  send, over HTTP", f"{_seconds('send', path, '--to', server.url):.2f} s")
            with Topic(run.kafka) as topic:
                address = f"kafka://{run.kafka.bootstrap}/{topic.name}"
                yield Row("  send, to Kafka", f"{_seconds('send', path, '--to', address):.2f} s")
        record(traffic.history(count := run.scaled(1000), 1, functools.partial(traffic.post, declared=False)))
        yield Row(f"analyze, {count:,} posts to classify", f"{_seconds('analyze', path):.2f} s")
