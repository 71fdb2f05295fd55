import json
import subprocess
import sys
import time

from spiralwatch.demo import HEALTHY, SPIRALLING
from tests.services.util import free_port, wait_until
from tests.support import Server, alerts, cli, event, gate, posts


def test_a_spiral_and_a_dark_gate_reach_the_webhook_and_the_operator_acts_on_them(serve, receiver, tmp_path):
    server = serve(token="secret", webhook_url=receiver.url)
    remote = {"url": server.url, "token": "secret"}
    server.send([gate("opened", ts=time.time() - 45 * 60 + 1), *posts(60, 0.5)])
    wait_until(lambda: {page["name"] for page in receiver.bodies()} == {"CorrectionSpiral", "GateDark"})

    assert "critical  m" in cli("status", **remote).stdout
    assert "CorrectionSpiral #" in cli("status", "m", **remote).stdout
    assert "no mission named 'x'" in cli("status", "x", **remote).stderr
    assert "needs a valid token" in cli("status", url=server.url).stderr
    assert cli("acknowledge", "m", **remote).stdout.count("acknowledged") == 3
    assert cli("silence", "m", "--minutes", 5, **remote).returncode == 0
    assert server.health()["silenced_until"]

    server.send([event("mission", state="started", labels={"model": "big"})])
    assert cli("compare", "--by", "model", **remote).stdout.splitlines()[1].split()[:4] == [
        "big",
        "1",
        "60",
        "50.0%",
    ]

    stored = {"database": server.settings["database"]}
    (tmp_path / "m.jsonl").write_text(cli("export", "m", **stored).stdout)
    assert (
        json.loads(cli("compare", tmp_path / "m.jsonl", "m", "--json", **remote).stdout)["rows"][0]["ratio"]
        == 1
    )
    assert cli("recompute", "m", baseline=0.5, **stored).returncode == 0
    wait_until(lambda: receiver.bodies()[-1]["state"] == "resolved")
    assert cli("delete", "m", "--yes", **stored).returncode == 0
    assert server.health() is None


def test_status_says_when_there_is_no_service():
    result = cli("status", url=f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert (result.returncode, "spiralwatch serve" in result.stderr, "hunter2" in result.stderr) == (
        1,
        True,
        False,
    )


def test_the_demo_shows_a_spiral_stores_nothing_and_pages_nobody(receiver, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with Server(["demo"], database=f"sqlite:///{tmp_path}/mine.db", webhook_url=receiver.url) as demo:
        wait_until(
            lambda: (health := demo.health(SPIRALLING)) and alerts(health, "CorrectionSpiral", "firing"), 90
        )
        assert demo.health(HEALTHY)["alerts"] == []
        demo.stop()
    assert (list(tmp_path.iterdir()), receiver.requests) == ([], [])


def test_help_loads_nothing_heavy():
    script = "import sys, spiralwatch.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"pydantic", "sqlalchemy", "fastapi", "numpy", "httpx", "rich", "kafka"} & set(loaded)
