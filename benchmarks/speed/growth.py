"""One mission that grows to a million events and 100,000 slots."""

import random
import statistics

from benchmarks.speed import measure, traffic
from benchmarks.speed.measure import Row

EVENTS = 1_000_000
_TIMED_BATCHES = 40
_READS = ("/v1/missions/long/health", "/v1/missions/long/posts?only=revisions", "/missions/long")


def _events(count):
    """A quarter are writes, which reach a tenth as many slots as there are events."""
    rng = random.Random(4)
    for n in range(count):
        id_ = f"{rng.getrandbits(64):016x}"
        if n % 4:
            yield traffic.post(rng, "long", id_)
        else:
            slot = n // 10 if n % 10 < 4 else rng.randrange(n // 10 + 1)
            yield traffic.write(rng, "long", id_) | {"slot": f"notes/{slot}"}


def growth(run):
    total, times = run.scaled(EVENTS), []
    with measure.service(one_core=True) as server:

        def read_ms(path):
            reads = [measure.seconds(lambda: server.http.get(path).raise_for_status()) for _ in range(30)]
            return 1000 * statistics.median(reads)

        for number, batch in enumerate(traffic.batches(_events(total)), 1):
            times.append(measure.seconds(measure.post_body, server.http, traffic.encode(batch)) / len(batch))
            if number * len(batch) in (total // 10, total):
                health = server.health("long")
                summary, posts, page = map(read_ms, _READS)
                yield Row(
                    f"a mission of {health['events']:,} events, {health['memory']['slots']:,} slots",
                    f"{1e6 * statistics.mean(times[-_TIMED_BATCHES:]):.0f} µs an event; summary {summary:.1f} ms,"
                    f" posts {posts:.1f} ms, page {page:.0f} ms; {measure.resident_mb(server):.0f} MB",
                    "the same at both sizes",
                )
