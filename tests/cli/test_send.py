import json
import os
import pty
import subprocess
import sys
import time
import uuid
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from spiralwatch.cli import main
from spiralwatch.client import replay
from tests.client.receiver import ScriptedService
from tests.services.util import free_port, wait_until
from tests.support import HOUR, T0, Server, gate, post


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(database=f"sqlite:///{tmp_path_factory.mktemp('service')}/spiralwatch.db") as running:
        yield running


@pytest.fixture
def recording(tmp_path):
    def write(*lines):
        path = tmp_path / "team.jsonl"
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return path

    return write


def send(path, url, *options):
    return CliRunner().invoke(main, ["send", str(path), "--to", url, *options], catch_exceptions=False)


@pytest.mark.parametrize("options", [[], ["--live"]])
def test_a_second_send_changes_nothing(server, recording, options):
    mission = uuid.uuid4().hex
    path = recording(post(mission=mission, id=1, ts=T0), post(mission=mission, id=2))
    first, second = send(path, server.url, *options), send(path, server.url, *options)
    assert first.stdout == f"Sent 2 events to {server.url}: 2 new, 0 duplicates.\n"
    assert second.stdout == f"Sent 2 events to {server.url}: 0 new, 2 duplicates.\n"
    assert (second.exit_code, second.stderr, server.health(mission)["posts"]) == (0, "", 2)


def test_live_drops_the_recorded_times(server, recording):
    send(recording(gate("opened", mission="old", ts=T0)), server.url)
    send(recording(gate("opened", mission="live", ts=T0)), server.url, "--live")
    assert server.health("live")["gates"]["oldest_open_seconds"] < HOUR
    assert json.loads(server.http.get("/v1/missions/old/events").text)["ts"] == T0


def test_bad_and_rejected_lines_are_named_and_the_rest_is_sent(server, recording):
    path = recording(
        post(mission="mixed", id=1),
        "{broken",
        "",
        post(mission="mixed", id=1, text="another post"),
        post(mission="mixed", id=2),
    )
    result = send(path, server.url)
    assert [line.split(": ")[0] for line in result.stderr.splitlines()] == [f"{path}:2", f"{path}:4"]
    assert result.stdout.endswith("2 new, 0 duplicates; 2 rejected.\n")
    assert (result.exit_code, server.health("mixed")["posts"]) == (1, 2)


def test_a_lost_answer_stops_events_without_ids_and_names_the_line(recording):
    path = recording(*[post(kind=None)] * 300)
    with ScriptedService() as service:
        service.script = [200, "lose the answer"]
        result = send(path, service.url)
    assert f"stopped at {path}:251" in result.stderr
    assert (result.exit_code, len(service.events)) == (1, 300)


def test_no_service_is_one_clear_line(recording):
    result = send(recording(post()), f"http://127.0.0.1:{free_port()}")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "is `spiralwatch serve` running" in result.stderr


def test_speed_sends_what_is_due_and_then_waits(recording, monkeypatch):
    waits = []
    monkeypatch.setattr("spiralwatch.cli.send._sleep", waits.append)
    monkeypatch.setattr(replay, "time", SimpleNamespace(time=time.time, monotonic=lambda: 1 + sum(waits)))
    path = recording(post(ts=T0), post(ts=T0), post(ts=T0 + 60), post(ts=T0 + 180))
    with ScriptedService() as service:
        send(path, service.url, "--speed", "60", "--live")
    assert waits == pytest.approx([1, 2])
    assert [len(body) for body in service.bodies()] == [2, 1, 1]


def test_old_events_hold_their_missions_pages_until_its_last(recording):
    path = recording(gate("opened", ts=T0), post(mission="n"), "bad", gate("closed", ts=T0 + 60))
    with ScriptedService() as service:
        send(path, service.url)
    assert [event.get("more_follows") for event in service.bodies()[0]] == [True, None, None]


def test_a_terminal_gets_a_progress_bar(server, recording):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "spiralwatch", "send", recording(post(), post()), "--to", server.url]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"/2" in shown.read(65536)
    assert result.stdout.startswith(b"Sent 2 events")


def test_through_kafka_into_the_service(kafka, serve, recording):
    topic = uuid.uuid4().hex
    url = f"kafka://{kafka.bootstrap}/{topic}"
    assert send(recording(post(), post("correction")), url, "--live").stdout == f"Sent 2 events to {url}.\n"
    server = serve(kafka=kafka.bootstrap, topic=topic)
    wait_until(lambda: (server.health() or {}).get("posts") == 2, 90)
