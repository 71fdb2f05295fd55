"""An endless, seeded stream of events with every kind of finding in it, and a thread that sends it."""

import itertools
import random
import threading
import time

import httpx

from tests.support import MINUTE, event, gate, post, write

_LIVE_MISSIONS = 12
_BATCH_EVENTS = 100
_BATCH_EVERY_S = 0.1


def _mission(number, rng):
    """Some spiral half-way, some flip a slot, some leave a gate dark. The rest stay healthy."""
    if number % 5 == 0:
        yield gate("opened", "never answered", ts=time.time() - 50 * MINUTE)
    agents = [f"agent {n}" for n in range(5)]
    for step in range(rng.randrange(150, 300)):
        agent = rng.choice(agents)
        share = 0.6 if number % 3 == 0 and step > 60 else 0.08
        kind = rng.choices(["correction", "concession", "message"], [share, 0.03, 1 - share])[0]
        yield post(kind, agent, f"step {step}", concedes_to=agents[0] if kind == "concession" else None)
        if step % 4 == 0:
            yield write(agent, step, f"note {rng.randrange(20)}")
        if number % 4 == 1 and step % 10 == 0:
            yield write(agents[step // 10 % 2], step // 10 % 2, "plan")
        if step % 25 in (5, 15):
            yield gate("opened" if step % 25 == 5 else "closed", f"review {step // 25}")
        if step % 40 == 0:
            yield event("criterion", criterion=f"criterion {step}")
        if step % 37 == 3:
            yield event("poison")


def events(*, share_with_ids):
    """New missions keep starting, so that episodes begin before, during and after a fault."""
    rng, numbers = random.Random(8), itertools.count()
    live = {number: _mission(number, rng) for number in itertools.islice(numbers, _LIVE_MISSIONS)}
    for count in itertools.count():
        number = rng.choice(list(live))
        if (item := next(live[number], None)) is None:
            del live[number]
            number = next(numbers)
            live[number] = _mission(number, rng)
            continue
        id_ = f"e{count}" if rng.random() < share_with_ids else None
        yield {"ts": time.time(), "id": id_} | item | {"mission": f"mission {number}"}


class Load(threading.Thread):
    """`send(batch)` returns once the batch is acknowledged, however long that takes."""

    def __init__(self, send, stream):
        super().__init__(daemon=True)
        self.acknowledged, self.failure = [], None
        self._send, self._stream, self._stopping = send, stream, threading.Event()

    def run(self):
        try:
            while not self._stopping.wait(_BATCH_EVERY_S):
                batch = list(itertools.islice(self._stream, _BATCH_EVENTS))
                self._send(batch)
                self.acknowledged += batch
        except Exception as error:
            self.failure = error

    def stop(self):
        self._stopping.set()
        self.join(120)
        assert not self.is_alive(), "the last batch was never acknowledged"
        assert self.failure is None


def over_http(workers):
    """As a careful sender behind a load balancer does: any worker, and again until one says yes."""
    turns = itertools.count()

    def send(batch):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            worker = workers[next(turns) % len(workers)]
            try:
                answer = httpx.post(f"{worker.url}/v1/events", json=batch, timeout=2, trust_env=False)
            except httpx.TransportError:
                time.sleep(0.05)
                continue
            if answer.status_code != 503:
                return answer.raise_for_status()
            time.sleep(0.05)
        raise TimeoutError("no worker took the batch")

    return send
