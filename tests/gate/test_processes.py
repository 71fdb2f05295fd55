"""Several gates on one file, restarts, and the observe-only mode."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from tests.gate.team import (
    FRIDAY,
    MONDAY,
    Clients,
    HttpGate,
    Service,
    gate_command,
    outcome,
    stdio,
    stored,
    text,
)
from tests.services.programs import memory_server_command
from tests.services.util import wait_until
from tests.support import cli


def on_stdio(clients, url, file, agent, *flags, mode="auto", **variables):
    command = gate_command(
        "--mission", "m", "--url", url, "--agent", agent, *flags, "--", *memory_server_command()
    )
    return clients.connect(stdio(command, MEMORY_FILE_PATH=str(file), **variables), mode=mode)


def test_two_gates_lose_no_write_and_holds_and_locks_survive_restarts(serve, receiver, tmp_path):
    server = serve(token="operator", agent_token="agents", write_hold_seconds=3, webhook_url=receiver.url)
    file, token = tmp_path / "memory.jsonl", {"SPIRALWATCH_AGENT_TOKEN": "agents"}
    with Clients() as clients:
        with ThreadPoolExecutor() as pool:
            # The older handshake is the one that Claude Code uses.
            modes = {"ana": "legacy", "bo": "auto"}
            ana, bo = pool.map(
                lambda n: on_stdio(clients, server.url, file, n, mode=modes[n], **token), modes
            )
        ana.create(name="log")
        calls = [
            agent.start("add_observations", observations=[{"entityName": "log", "contents": [f"{who} {n}"]}])
            for n in range(25)
            for who, agent in (("ana", ana), ("bo", bo))
        ]
        assert {outcome(call.result(120)) for call in calls} == {"pass"}
        assert len(stored(file, "log")) == 50

        ana.create(FRIDAY)
        bo.replace(FRIDAY, MONDAY)
        assert outcome(ana.add(FRIDAY, justification="my notes say so")) == "held"
        server.stop(signal.SIGKILL)

    server.start()
    page = wait_until(receiver.bodies)[0]
    assert (page["name"], page["subject"]) == ("SlotLocked", "release")
    events = [json.loads(line) for line in server.http.get("/v1/missions/m/events").text.splitlines()]
    log = [event for event in events if event["slot"] == "log"]
    assert [len(event["value"]["observations"]) for event in log] == list(range(51))
    assert all(event["value"]["observations"][-1].startswith(event["agent"]) for event in log[1:])

    shown = cli("slots", "show", "m", url=server.url, token="operator").stdout
    assert "locked    release" in shown and "by ana: my notes say so" in shown
    assert "may not operate" in cli("slots", "unlock", "m", "release", url=server.url, token="agents").stderr
    with Clients() as clients:
        person = on_stdio(clients, server.url, file, "sam", "--person", SPIRALWATCH_TOKEN="operator")
        assert [outcome(result) for result in person.replace(MONDAY, FRIDAY)] == ["pass", "pass"]
    assert stored(file) == [FRIDAY]
    assert cli("slots", "unlock", "m", "release", url=server.url, token="operator").returncode == 0
    wait_until(lambda: receiver.bodies()[-1]["state"] == "resolved")


def test_observing_blocks_nothing_and_reports_when_the_service_is_back(tmp_path):
    file = tmp_path / "memory.jsonl"
    with (
        Service(frozen_slots=["*"]) as service,
        HttpGate(
            tmp_path, service.url, memory_server_command(), "--observe-only", MEMORY_FILE_PATH=str(file)
        ) as gate,
    ):
        service.stop()
        answers = [gate["ana"].create("x", name=" "), gate["ana"].create(FRIDAY, evidence={"not": "a list"})]
        for _ in range(2):
            answers += [*gate["bo"].replace(FRIDAY, MONDAY), *gate["cy"].replace(MONDAY, FRIDAY)]
        assert [text(answer) for answer in answers if answer.is_error] == []
        assert stored(file) == [FRIDAY]

        service.now += 60
        service.start()
        assert [write["agent"] for write in service.writes("release", 9)] == [
            "ana",
            *["bo", "bo", "cy", "cy"] * 2,
        ]
        assert [hold.state for hold in service.holds("release")] == ["observed"] * 3
        service.wait(601)
        assert [alert["name"] for alert in service.health()["alerts"]] == ["ReversalSpiral"]
        assert "cannot be reported" in gate.log.read_text()  # the entity with a blank name
