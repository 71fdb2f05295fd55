import asyncio
import dataclasses
import datetime
import subprocess
import threading

import numpy
import pydantic
import pytest

from spiralwatch import AsyncClient, Client
from spiralwatch.client import sender
from spiralwatch.events import SlotChange
from tests.services.util import wait_until


@pytest.fixture
def client(receiver):
    with Client("m", receiver.url) as client:
        yield client


def sent(client, receiver, field):
    assert client.flush(30)
    return [event.get(field) for event in receiver.events]


@dataclasses.dataclass
class Point:
    x: int


class Plan(pydantic.BaseModel):
    steps: list[str]


class Opaque:
    pass


def cycle():
    value = {"name": "loop"}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, None),
        (float("nan"), "nan"),
        (numpy.float32("inf"), "inf"),
        (numpy.arange(3), [0, 1, 2]),
        ({"b", "a"}, ["a", "b"]),
        ({(1, 2): Point(3), 4: "x"}, {"(1, 2)": {"x": 3}, "4": "x"}),
        (Plan(steps=["go"]), {"steps": ["go"]}),
        (datetime.date(2026, 7, 27), "2026-07-27"),
        (cycle(), {"name": "loop", "self": "..."}),
        (Opaque(), f"<{__name__}.Opaque object>"),
        (["cut \ud83d"], ["cut ?"]),
        (2**80, 2**80),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_value_can_be_written(client, receiver, value, expected):
    client.memory_write("a", "slot", value)
    assert sent(client, receiver, "value") == [expected]


def test_a_value_is_recorded_as_it_was_at_the_call(client, receiver):
    rules, sources = {"rules": ["one"]}, ["p1"]
    client.memory_write("a", "slot", rules, derived_from=sources)
    rules["rules"].append("two")
    sources.clear()
    assert sent(client, receiver, "value") == [{"rules": ["one"]}]
    assert sent(client, receiver, "derived_from") == [["p1"]]


def test_a_bad_call_is_logged_and_costs_only_itself(client, receiver, caplog):
    client.post("a")
    client.post("a", "x", colour="red")
    client.post(None, "x")
    client.post("a", "x", kind="rant")
    client.emit("nonsense")
    with client.gate(nmae="review"):
        failed = client.post("a", "refuse me", id=7)
    client.post("a", "fine \ud83d", reply_to=client.post(), derived_from=failed)
    assert sent(client, receiver, "text") == ["fine ?"]
    assert sent(client, receiver, "reply_to") == [None]
    assert client.stats == (0, 1, 8, 0)
    for cause in (
        "'text'",
        "'colour'",
        "`agent` is missing",
        "'rant'",
        "'nmae'",
        "'7' was not recorded: refused",
    ):
        assert cause in caplog.text


def test_requests_stay_out_of_the_agents_log(client, receiver, caplog):
    caplog.set_level("INFO")
    client.post("a", "x")
    assert sent(client, receiver, "text") == ["x"]
    assert receiver.url not in caplog.text


def test_a_bad_address_is_logged(caplog, monkeypatch):
    monkeypatch.setattr(sender, "_senders", set())  # nothing to wait for when the tests end
    client = Client("m", "localhost")
    client.post("a", "x")
    wait_until(lambda: "must start with http://" in caplog.text)
    assert client.stats.waiting == 1


@pytest.mark.parametrize(
    ("raised", "outcome"),
    [
        (TimeoutError(), "timed_out"),
        (subprocess.TimeoutExpired("review", 1), "timed_out"),
        (ValueError(), "cancelled"),
        (KeyboardInterrupt(), "cancelled"),
    ],
)
def test_an_exception_closes_a_gate_and_passes_through(client, receiver, raised, outcome):
    with pytest.raises(type(raised)), client.gate("review"):
        raise raised
    assert sent(client, receiver, "outcome") == [None, outcome]


def test_a_gate_closes_with_the_outcome_that_was_set_even_an_unknown_one(client, receiver):
    with client.gate("plain"):
        pass
    with pytest.raises(ValueError), client.gate("refused") as gate:
        gate.reject()
        raise ValueError
    with client.gate("odd") as gate:
        gate.outcome = "lgtm"
    assert sent(client, receiver, "state") == ["opened", "closed"] * 3
    assert sent(client, receiver, "outcome")[1::2] == ["approved", "rejected", None]


def test_the_async_client_with_and_without_await_and_a_cancelled_gate(receiver):
    async def wait(client):
        async with client.gate("approval", kind="human"):
            await asyncio.Event().wait()

    async def main():
        async with AsyncClient("m", receiver.url) as client:
            first = client.post("a", "not awaited")
            second = await client.post("b", "awaited", reply_to=first)
            task = asyncio.create_task(wait(client))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
            assert await client.flush(30)
            return first, second

    first, second = asyncio.run(main())
    assert [event["id"] for event in receiver.events[:2]] == [first, second]
    assert receiver.events[1]["reply_to"] == first
    assert receiver.events[3]["outcome"] == "cancelled"


def test_other_missions_and_other_events_share_the_buffer(client, receiver):
    client.for_mission("other").marker("new prompt")
    client.emit(SlotChange(mission="third", slot="s", state="locked"))
    client.emit({"type": "criterion", "criterion": "tests pass"})
    assert sent(client, receiver, "mission") == ["other", "third", "m"]


def test_many_threads_each_keep_their_order(client, receiver):
    def talk(agent):
        for n in range(500):
            client.post(agent, str(n))

    threads = [threading.Thread(target=talk, args=[agent]) for agent in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(sent(client, receiver, "id")) == 2000
    assert [e["text"] for e in receiver.events if e["agent"] == "c"] == [str(n) for n in range(500)]


def test_failures_of_every_kind_lose_nothing_and_double_nothing(client, receiver, caplog):
    receiver.script = [200, "lose the answer", 401, 200, 502]
    for n in range(1000):
        client.post("a" if n != 300 else None, str(n))
    assert sent(client, receiver, "text") == [str(n) for n in range(1000) if n != 300]
    assert client.stats == (0, 999, 1, 0)
    assert "keeping events to try again" in caplog.text


def test_an_event_with_the_callers_id_gets_a_time_only_when_it_is_late(client, receiver, monkeypatch):
    client.post("a", "prompt", id=1)
    assert sent(client, receiver, "ts") == [None]
    monkeypatch.setattr(sender, "LATE_S", -1)
    client.post("a", "late", id=2)
    assert sent(client, receiver, "ts")[1] > 0


def test_a_full_buffer_says_so_and_still_takes_the_end_of_a_wait(receiver, caplog):
    receiver.answering.clear()
    with Client("m", receiver.url, buffer_bytes=10_000) as client:
        with client.gate("review"):
            for n in range(200):
                client.post("a", str(n))
        assert caplog.text.count("is full") == 1
        assert not client.flush(0.01)
        receiver.answering.set()
    dropped = client.stats.dropped
    assert 0 < dropped < 200
    assert receiver.texts() == [str(n) for n in range(200 - dropped)]
    assert receiver.events[-1]["state"] == "closed"
    wait_until(lambda: f"{dropped} events dropped" in caplog.text)


def test_closing_ends_the_thread_and_a_later_report_starts_another(client, receiver):
    before = set(threading.enumerate())
    client.post("a", "one")
    (thread,) = (t for t in set(threading.enumerate()) - before if t.name == "spiralwatch-sender")
    client.close()
    thread.join(20)
    assert not thread.is_alive()
    client.post("a", "two")
    assert sent(client, receiver, "text") == ["one", "two"]
