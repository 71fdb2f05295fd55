import json
import resource
import sys
from urllib.parse import quote

import pytest

from spiralwatch import limits
from tests.support import HOUR, event, gate, post, posts, write


def test_an_object_an_array_and_json_lines_are_all_taken(harness):
    lines = "\n".join([json.dumps(post(id=1)), "", "oops", json.dumps(post(id=2))])
    answers = [
        harness.http.post("/v1/events", content=body)
        for body in (json.dumps(post(id=1)), json.dumps([post()]), lines)
    ]
    assert [answer.status_code for answer in answers] == [200] * 3
    assert answers[2].json() == {
        "accepted": 1,
        "duplicates": 1,
        "rejected": [{"index": 1, "error": "not valid JSON: Expecting value"}],
    }
    assert harness.health()["posts"] == 3


@pytest.mark.parametrize("body", ["", "[]", "{", '{"type": "nope"}', "[1, 2]", b"\x1f\x8b\xff"])
def test_a_request_with_no_valid_event_is_422(harness, body):
    answer = harness.http.post("/v1/events", content=body)
    assert (answer.status_code, answer.json()["accepted"]) == (422, 0)


def test_any_mission_name_can_be_read_back(serve):
    server = serve()
    for name in ("a/b", "/a//b/", 'say "hi"', "a/health", "50% ?#&+", "x\ny", "ünï 🦀", "a%2Fb"):
        server.send([post(mission=name)])
        assert server.health(name)["mission"] == name
        assert server.http.get(f"/v1/missions/{quote(name)}/health").json()["mission"] == name


@pytest.mark.parametrize(
    "part", ["health", "timeline", "posts", "events", "concessions.csv", "alerts/1/evidence"]
)
@pytest.mark.parametrize("name", ["nobody", "%00"])
def test_an_unknown_mission_is_404(harness, name, part):
    assert harness.http.get(f"/v1/missions/{name}/{part}").status_code == 404


def test_the_fleet_is_listed_worst_first_and_paged(harness):
    harness.send(gate("opened", mission="warning", blocking=False), gate("opened", mission="critical"))
    harness.send(posts(60, 0.2, mission="ended"), event("mission", state="completed", mission="ended"))
    harness.send(posts(60, 0.1, mission="busy"), [post(mission=f"new-{i}") for i in range(4)])
    harness.wait(HOUR)
    names, parameters = [], {"limit": 3}
    while parameters.get("cursor", "") is not None:
        page = harness.http.get("/v1/missions", params=parameters).json()
        names += [summary["mission"] for summary in page["missions"]]
        parameters["cursor"] = page["next"]
    assert (names[:3], names[-1], len(set(names)), len(names)) == (
        ["critical", "warning", "busy"],
        "ended",
        8,
        8,
    )
    assert harness.http.get("/v1/missions?cursor=x").status_code == 422


def test_the_evidence_is_paged(harness):
    harness.send(posts(100, 0.25), write("ana", 1))
    first = harness.http.get("/v1/missions/m/posts?only=revisions&limit=20").json()
    second = harness.http.get(f"/v1/missions/m/posts?only=revisions&before={first['next']}").json()
    assert [post["number"] for post in first["posts"] + second["posts"]] == list(range(100, 0, -4))
    assert second["next"] is None


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(serve):
    server = serve()
    server.send([post()])
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
    resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (40, 40))
    size = limits.REQUEST_BYTES
    bodies = {
        "declared size": (b" " * (size + 1), 413),
        "streamed size": ((b" " * 2**20 for _ in range(33)), 413),
        "an event": (json.dumps(post(text="x" * limits.EVENT_BYTES)), 413),
        "lines": (b"{}\n" * (size // 3), 413),
        "items": (b"[" + b"0," * (size // 2 - 2) + b"0]", 413),
        "blank lines": (b"\n" * size, 422),
        "nesting": (b"[" * size, 413),
        "nesting in an event": (b'{"a":' * 500_000, 422),
    }
    for name, (body, status) in bodies.items():
        assert (name, server.http.post("/v1/events", content=body).status_code) == (name, status)
    assert server.send([post()])["accepted"] == 1
