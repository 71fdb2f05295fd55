"""The gate in front of a key-value server, which also fails on cue."""

import contextlib
import json
import signal
import sys
from pathlib import Path

import pytest

from tests.gate.team import Clients, HttpGate, Service, outcome, text, token_of
from tests.services.util import wait_until

MAPPING = """
read = "get"
write = "put"
delete = "remove"
read_only = ["variables"]
slot = ["space", "key"]
result = "item.value"
missing = "no such key"
"""


@pytest.fixture(scope="module")
def service():
    with Service() as running:
        yield running


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("kv") / "data.json"


@pytest.fixture(scope="module")
def gate(service, file):
    (mapping := file.with_name("mapping.toml")).write_text(MAPPING)
    server = [sys.executable, Path(__file__).with_name("kv_server.py")]
    flags = ("--mapping", mapping, "--state-dir", file.with_name("state"))
    variables = {"KV_FILE": str(file), "SPIRALWATCH_AGENT_TOKEN": "secret"}
    with HttpGate(file.parent, service.url, server, *flags, **variables) as running:
        yield running


def put(agent, key, value, space="s", **more):
    return agent.call("put", space=space, key=key, value=value, **more)


def test_a_reversal_is_held_until_a_second_witness(gate, file):
    put(gate["ana"], "a/b", {"retries": 5, "on": True}, "x/y")
    put(gate["bo"], "a/b", {"retries": 3, "on": True}, "x/y")
    assert outcome(gate["cy"].call("remove", space="x/y", key="a/b")) == "unconfirmed"
    assert outcome(put(gate["cy"], "a/b", {"on": True, "retries": 5.0}, "x/y", gate_evidence=["a"])) == "held"
    assert json.loads(file.read_text())["x/y:a/b"]["retries"] == 3
    assert outcome(put(gate["di"], "a/b", {"retries": 5, "on": True}, "x/y", gate_evidence=["b"])) == "pass"
    assert json.loads(file.read_text())["x/y:a/b"]["retries"] == 5


def test_an_argument_of_the_servers_own_reaches_it(gate):
    assert text(put(gate["ana"], "own", 1, evidence="mine", justification="not for it")) == "stored mine"


def test_a_tool_that_may_write_is_no_way_round(gate, file):
    put(gate["ana"], "kept", 1)
    assert gate["ana"].tools().keys() == {"get", "put", "remove", "variables"}
    assert "does not know" in text(gate["ana"].call("wipe"))
    assert "s:kept" in file.read_text()


def test_the_memory_server_does_not_get_the_services_token(gate):
    names = text(gate["ana"].call("variables"))
    assert "KV_FILE" in names and "SPIRALWATCH" not in names


def test_a_call_that_fails_is_reported_by_what_it_wrote(gate, service):
    values = ["first", "refuse", "fail late", "crash", "last"]
    assert [outcome(put(gate["ana"], "f", value)) for value in values] == [
        "pass",
        "error",
        "error",
        "failed",
        "pass",
    ]
    assert [write["value"] for write in service.writes("s/f", 4)] == ["first", "fail late", "crash", "last"]


def test_the_write_of_a_gate_that_was_killed_is_reported_by_the_next(gate, service, file):
    with contextlib.suppress(Exception), Clients() as doomed:
        bo = doomed.connect(gate.url, auth=token_of("bo"))
        bo.start("put", space="s", key="k", value="stall", justification="why not")
        wait_until(file.with_suffix(".stalled").exists)
        gate.process.kill()
    assert gate.process.wait(60) == -signal.SIGKILL
    gate.start()
    (write,) = service.writes("s/k", 1)
    assert (write["agent"], write["value"], write["justification"]) == ("bo", "stall", "why not")
