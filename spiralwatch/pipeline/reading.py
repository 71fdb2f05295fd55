"""Classifying a batch on several cores. The model runs without the interpreter's lock, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from spiralwatch.classify.reading import Classifier, Reading

# The rest of a reading is Python, which leaves no room for more threads than this.
_MOST_HELPERS = min(os.cpu_count() or 1, 3) - 1
_free_helpers = threading.Semaphore(_MOST_HELPERS)


def read_all(classifier: Classifier, texts: Sequence[str]) -> list[Reading]:
    """The caller reads too, and never waits for a helper to be free: one backlog cannot hold up another."""
    waiting, readings = deque(enumerate(texts)), {}

    def read_some() -> None:
        try:
            while (next_text := _take(waiting)) is not None:
                (readings[next_text[0]],) = classifier.read([next_text[1]])
        finally:
            waiting.clear()  # after a failure or Ctrl-C the others stop too

    with ThreadPoolExecutor(_MOST_HELPERS or 1) as threads:
        helpers: list[Future[None]] = []
        while len(helpers) < len(texts) - 1 and _free_helpers.acquire(blocking=False):
            helpers.append(threads.submit(read_some))
            helpers[-1].add_done_callback(lambda _: _free_helpers.release())
        read_some()
        for helper in helpers:
            helper.result()
    return [readings[index] for index in range(len(texts))]


def _take(waiting: deque[tuple[int, str]]) -> tuple[int, str] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
