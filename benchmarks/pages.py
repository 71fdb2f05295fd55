"""How long the pages take with 10,000 posts behind them, from a real service and in Chromium.

python -m benchmarks.pages
"""

import random
import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

from benchmarks.speed import traffic
from tests.services.programs import chromium_path
from tests.support import Server, post, posts, write

LOADS = 15
rng = random.Random(1)
TEXT = traffic.prose(rng)
MEGABYTE = traffic.prose(rng, 10**6)
RECORDS = [{"id": number, "text": TEXT[:80]} for number in range(10_000)]  # a megabyte as JSON


def mission(name, long_text, long_value):
    """It ends in a spiral, a cascade and a flipping slot, so that all that its page shows is long."""
    for _ in range(99):
        yield [*(traffic.post(rng, name, None) for _ in range(100)), traffic.write(rng, name, None)]
    last = [
        *posts(91, 0.7, text=long_text),
        *[post("concession", "bo", long_text, concedes_to="ana") for _ in range(9)],
        *[write(("ana", "bo")[turn % 2], [turn % 2, long_value]) for turn in range(9)],
    ]
    yield from ([event | {"mission": name}] for event in last)


def measure(server, tab, name, path):
    def answer_ms():
        start = time.perf_counter()
        server.http.get(path).raise_for_status()
        return 1000 * (time.perf_counter() - start)

    def load_ms():
        tab.goto(server.url + path)
        loaded = tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        tab.goto("about:blank")
        return loaded

    for timed in (answer_ms, load_ms):
        times = []
        for _ in range(LOADS):
            server.send([traffic.write(rng, name, None)])  # so that nothing comes from a cache
            times.append(timed())
        print(f"{path:22} {timed.__name__:10} median {statistics.median(times):.0f}, worst {max(times):.0f}")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database=f"sqlite:///{folder}/pages.db") as server,
        sync_playwright() as playwright,
    ):
        tab = playwright.chromium.launch(executable_path=chromium_path()).new_page()
        for name, text, value in (("plain", TEXT, TEXT), ("huge", MEGABYTE, RECORDS)):
            for batch in mission(name, text, value):
                server.send(batch)
            measure(server, tab, name, f"/missions/{name}")
            measure(server, tab, name, f"/posts?mission={name}")


if __name__ == "__main__":
    main()
