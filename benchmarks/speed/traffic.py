"""Seeded events of about 1.3 kB."""

import functools
import itertools
import random
import time
from datetime import UTC, datetime

import msgspec

from training.written import WRITTEN, written_rows

TEXT_CHARS = 1150
encode = msgspec.json.encode


@functools.cache
def _passages():
    return [row["text"] for row in written_rows(WRITTEN / "posts.txt")]


def prose(rng, chars=TEXT_CHARS):
    """Agents' posts, strung together. No two texts are the same, so nothing can be remembered."""
    text = f"Run {rng.randrange(10**9)}."
    while len(text) < chars:
        text += f" {rng.choice(_passages())}"
    return text[:chars]


def post(rng, mission, id_, *, declared=True, chars=TEXT_CHARS):
    event = {"type": "post", "mission": mission, "id": id_, "agent": f"agent-{rng.randrange(8)}"}
    if declared:
        event["kind"] = rng.choices(["message", "finding", "correction", "retraction"], [60, 27, 11, 2])[0]
    return event | {"text": prose(rng, chars)}


def write(rng, mission, id_, slots=100):
    slot = f"notes/{rng.randrange(slots)}"
    event = {"type": "memory_write", "mission": mission, "id": id_, "agent": f"agent-{rng.randrange(8)}"}
    return event | {"slot": slot, "value": {"note": prose(rng)}}


def history(count, missions, make=post, seed=1):
    """The last hour of missions that all talk at once: the worst case for a batch."""
    rng, began = random.Random(seed), time.time() - 3600
    for n in range(count):
        at = datetime.fromtimestamp(began + 3500 * n / count, UTC)
        event = make(rng, f"mission-{rng.randrange(missions)}", f"{rng.getrandbits(64):016x}")
        yield event | {"ts": at.isoformat(timespec="milliseconds")}


def batches(events, size=500):
    events = iter(events)
    while batch := list(itertools.islice(events, size)):
        yield batch
