"""How long the pages take with 10,000 posts behind them, from a real service and in Chromium.

python -m benchmarks.pages
"""

import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

from tests.services.programs import chromium_path
from tests.support import Server, post, posts, write

LOADS = 15
TEXT = "The retry budget is three, and the export reads it from the old config file. " * 10
MEGABYTE = (TEXT * 1400)[: 10**6]
RECORDS = [{"id": number, "text": TEXT[:80]} for number in range(10_000)]  # a megabyte as JSON


def mission(name, long_text, long_value):
    """A spiral, a cascade and a flipping slot. The posts and writes that its page shows are the long ones."""
    yield posts(9_900, 0.1, mission=name, text=TEXT)
    last = [
        *posts(91, 0.7, text=long_text),
        *[post("concession", "bo", long_text, concedes_to="ana") for _ in range(9)],
        *[write(("ana", "bo")[turn % 2], [turn % 2, long_value]) for turn in range(9)],
    ]
    yield from ([event | {"mission": name}] for event in last)


def answer_ms(server, path):
    start = time.perf_counter()
    server.http.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def load_ms(tab, url):
    tab.goto(url)
    return tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")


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
            for path in (f"/missions/{name}", f"/posts?mission={name}"):
                first = answer_ms(server, path)
                answers = statistics.median(answer_ms(server, path) for _ in range(LOADS))
                loads = statistics.median(load_ms(tab, server.url + path) for _ in range(LOADS))
                tab.goto("about:blank")
                size_kb = len(server.http.get(path).content) / 1000
                print(
                    f"{path:22} first {first:.0f} ms, answered {answers:.0f} ms, loaded {loads:.0f} ms, {size_kb:.0f} kB"
                )


if __name__ == "__main__":
    main()
