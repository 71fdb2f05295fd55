import contextlib
import sqlite3

import httpx

from tests.ingest.claude import MISSION, SESSION, edited, hook, logged, sent, used
from tests.ingest.reading import events_of, write
from tests.services.util import wait_until
from tests.support import Harness

PATH = "/v1/hooks/claude-code"
ASKS = {"tool_name": "Bash", "tool_input": {"command": "make"}}


def tell(service, *hooks, **query):
    for each in hooks:
        answer = service.http.post(PATH, json=each, params=query)
        assert (answer.status_code, answer.content) == (204, b"")


def gates(harness):
    found = harness.health(MISSION)["gates"]
    return found["open"], found["closed"]


def test_a_prompt_is_a_gate_until_its_own_agent_moves_on(harness):
    tell(harness, hook("PermissionRequest", "ada", **ASKS))
    harness.wait(60)
    tell(harness, used("1", "Read", {}, agent="bo"), hook("Stop"))
    assert gates(harness) == (1, 0)
    tell(harness, used("2", "Read", {}, agent="ada"))
    assert gates(harness) == (0, 1)
    assert harness.health(MISSION)["gates"]["median_wait_seconds"] == 60


def test_a_tool_that_read_a_large_document_ends_its_prompt(harness):
    tell(harness, hook("PermissionRequest", **ASKS))
    tell(harness, hook("PostToolUse", tool_name="Read", tool_response={"base64": "x" * 5_000_000}))
    assert gates(harness) == (0, 1)


def test_a_prompt_just_after_a_tool_call_is_not_closed_by_it(harness):
    tell(harness, sent("1", "ada", "Hello"))
    harness.wait(1)
    tell(harness, hook("PreToolUse", tool_name="ExitPlanMode", tool_use_id="2"))
    assert gates(harness) == (1, 0)


def test_an_unanswered_prompt_pages_nobody_and_ends_with_its_session(harness):
    tell(harness, hook("PermissionRequest", "ada", **ASKS))
    harness.wait(7200)
    assert (harness.health(MISSION)["status"], harness.pages()) == ("warning", [])
    tell(harness, hook("SessionEnd"))
    assert harness.health(MISSION)["status"] == "healthy"


def test_a_session_that_only_works_is_no_mission(harness):
    tell(
        harness,
        used("1", "Write", {"file_path": "/p/main.py", "content": ""}),
        hook("Stop"),
        hook("SessionEnd"),
    )
    assert harness.http.get("/v1/missions").json()["missions"] == []


def test_a_broadcast_is_one_post_whichever_workers_get_its_copies(database_url):
    with Harness(database=database_url) as one, Harness(database=database_url) as other:
        tell(one, sent("1", "ada", "Stop."), mission="shop")
        tell(other, sent("2", "bo", "Stop."), sent("3", "ada", "Stop."), mission="shop")
        assert one.health("shop")["posts"] == 2


def test_equal_edits_of_different_lines_are_no_reversal(harness):
    for turn in range(8):
        tell(
            harness,
            edited(str(turn), None, *["on", "off"][:: 1 if turn % 2 else -1], agent=f"agent{turn % 2}"),
        )
    memory = harness.health(MISSION)["memory"]
    assert (memory["writes"], memory["reversals"], harness.pages()) == (8, 0, [])


def test_teammates_who_keep_undoing_each_others_edit_page(harness):
    for turn in range(8):
        old, new = ("30", "60") if turn % 2 else ("60", "30")
        tell(harness, edited(str(turn), f"Timeout: {old} s", old, new, agent=f"agent{turn % 2}"))
    assert [page["name"] for page in harness.pages()] == ["ReversalSpiral"]


def test_the_transcript_of_a_watched_session_changes_nothing(harness, tmp_path):
    plan = used("4", "ExitPlanMode", {"plan": "…"})
    calls = [sent("1", "ada", "Go"), sent("2", "bo", "Go"), edited("3", "a", "a", "b", "ada"), plan]
    tell(harness, *calls[:3])
    harness.wait(1)
    tell(harness, plan | {"hook_event_name": "PreToolUse"}, plan | {"hook_event_name": "PermissionRequest"})
    harness.wait(30)
    tell(harness, plan)
    assert gates(harness) == (0, 1)
    path = write(
        tmp_path / f"{SESSION}.jsonl", [line for at, call in enumerate(calls) for line in logged(call, at)]
    )
    receipt = harness.pipeline.ingest(events_of(path), "http")
    assert (receipt.accepted, receipt.duplicates, receipt.rejected) == (0, 4, [])


def test_a_senseless_hook_is_counted_and_still_gets_an_empty_answer(harness):
    tell(harness, [], {"hook_event_name": "Stop"}, used("1", "SendMessage", 7, "x"))
    assert 'events_rejected_total{source="claude_code"} 2.0' in harness.http.get("/metrics").text


def test_hooks_need_the_token_and_do_not_wait_for_the_database(serve, tmp_path):
    server = serve(token="operator-token", agent_token="agent-token")
    with httpx.Client(base_url=server.url, trust_env=False, timeout=20) as claude:
        assert claude.post(PATH, json=sent("0", "ada", "No token")).status_code == 401
        claude.headers["Authorization"] = "Bearer agent-token"
        with contextlib.closing(sqlite3.connect(tmp_path / "spiralwatch.db", timeout=20)) as database:
            database.execute("BEGIN IMMEDIATE")
            for number in "123":
                assert claude.post(PATH, json=sent(number, "ada", number)).status_code == 204
    wait_until(lambda: (server.health(MISSION) or {}).get("posts") == 3)
