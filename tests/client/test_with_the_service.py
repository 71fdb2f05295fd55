import json
import signal

from spiralwatch import Client
from tests.services.util import wait_until


def test_every_kind_of_report_reaches_the_summary(serve):
    server = serve(token="operator", agent_token="agents")
    with Client("team/1", server.url, token="agents") as team:
        team.start_mission({"project": "billing", "attempt": 2})
        claim = team.post("scout", "The limit is 50.", kind="finding")
        team.memory_write("builder", "limit", {"is": 50}, derived_from=claim)
        team.post("scout", "Not so.", kind="retraction", supersedes=claim)
        with team.gate("review", kind="review") as gate:
            gate.reject()
        for _ in range(2):
            team.criterion("rate limited", id="done")
        team.marker("new prompt")
        team.end_mission()
        team.emit({"type": "label", "post": claim, "revision": "none"})  # not for this token
        assert team.flush(60)
    assert team.stats == (0, 10, 1, 0)
    health = server.health("team/1")
    assert (health["posts"], health["corrections"]["retractions"]) == (2, 1)
    assert health["corrections"]["posts_per_criterion"] == 2
    assert health["memory"]["residue"] == ["limit"]
    assert health["gates"]["by_kind"]["review"]["outcomes"] == {"rejected": 1}


def test_a_service_that_is_killed_and_comes_back_has_every_post_once_and_in_order(serve, caplog):
    server = serve()
    with Client("m", server.url) as team:
        for n in range(5000):
            team.post("a", str(n), kind="message")
        wait_until(lambda: team.stats.delivered)
        server.stop(signal.SIGKILL)
        team.post("a", "5000", kind="message")
        wait_until(lambda: "keeping events" in caplog.text)
        server.start()
        assert team.flush(60)
    log = server.http.get("/v1/missions/m/events").iter_lines()
    assert [json.loads(line)["text"] for line in log] == [str(n) for n in range(5001)]
