import pytest

from spiralwatch import limits
from tests.support import DAY, HOUR, MINUTE, T0, Harness, event, gate, post


def test_a_gate_goes_dark_on_the_wall_clock_and_resolves_when_it_closes(harness):
    harness.send(post(), gate("opened", kind="review"))
    harness.wait(45 * MINUTE - 1)
    assert harness.pages() == []
    harness.wait(1)
    harness.wait(HOUR)
    harness.send(gate("closed", outcome="timed_out"))
    firing, resolved = harness.pages()
    assert (firing["name"], firing["subject"], firing["fired_at_post"]) == ("GateDark", "review-1", 1)
    assert (resolved["state"], resolved["dedup_key"]) == ("resolved", firing["dedup_key"])
    gates = harness.health()["gates"]
    assert (gates["open"], gates["closed"], gates["median_wait_seconds"]) == (0, 1, 105 * MINUTE)
    assert gates["by_kind"]["review"]["outcomes"] == {"timed_out": 1}


def test_several_dark_gates_make_one_page(harness):
    for name in "abc":
        harness.send(gate("opened", name))
        harness.wait(30 * MINUTE)
    harness.wait(HOUR)
    harness.send(gate("closed", "a"), gate("closed", "c"))
    assert [alert["subject"] for alert in harness.alerts("GateDark", "firing")] == ["b"]
    harness.send(gate("closed", "b"))
    assert [page["state"] for page in harness.pages()] == ["firing", "resolved"]


def test_gates_answered_in_time_raise_nothing_however_they_overlap(harness):
    for index in range(6):
        harness.send(gate("opened", index), gate("closed", index - 1))
        harness.wait(40 * MINUTE)
    assert harness.health()["alerts"] == []


def test_a_gate_that_does_not_block_only_warns(harness):
    harness.send(gate("opened", blocking=False))
    harness.wait(HOUR)
    assert (harness.health()["status"], harness.pages()) == ("warning", [])


def test_the_limit_is_settable_by_kind():
    with Harness(gate_dark_minutes_by_kind={"Human": 240, "ci": 5}) as harness:
        harness.send(gate("opened", "ask", kind="human"))
        harness.wait(3 * HOUR)
        harness.send(gate("opened", "build", kind="CI"))
        assert harness.pages() == []
        harness.wait(5 * MINUTE)
        assert [page["subject"] for page in harness.pages()] == ["build"]


@pytest.mark.parametrize(("close", "open_", "wait"), [({"ts": T0 - 60}, {"ts": T0 - 360}, 300), ({}, {}, 0)])
def test_a_close_may_arrive_before_its_open(harness, close, open_, wait):
    harness.send(gate("closed", **close))
    harness.wait(1)
    harness.send(gate("opened", **open_))
    harness.wait(2 * HOUR)
    gates = harness.health()["gates"]
    assert (gates["open"], gates["closed"], gates["median_wait_seconds"], harness.pages()) == (0, 1, wait, [])


def test_a_gate_may_open_again_and_asking_again_does_not_restart_the_wait(harness):
    harness.send(gate("opened"), gate("closed"))
    harness.wait(1)
    harness.send(gate("closed"), gate("opened"))
    harness.wait(600)
    harness.send(gate("opened"))
    gates = harness.health()["gates"]
    assert (gates["open"], gates["closed"], gates["oldest_open_seconds"]) == (1, 1, 600)


def test_a_precautionary_cancel_does_not_swallow_the_open_after_it(harness):
    harness.send(gate("closed", outcome="cancelled"), gate("opened"))
    assert harness.health()["gates"]["open"] == 1


def test_one_timestamp_years_ahead_ages_no_gate(harness):
    harness.send(gate("opened"), post(ts="2099-01-01T00:00:00Z"), post(ts=10**25))
    harness.wait(10)
    assert (harness.health()["gates"]["oldest_open_seconds"], harness.health()["alerts"]) == (10, [])


def test_a_close_that_arrives_late_resolves_the_page_that_went_out(harness):
    harness.send(gate("opened"))
    harness.wait(HOUR)
    harness.send(gate("closed", ts=T0 + 60))
    assert [page["state"] for page in harness.pages()] == ["firing", "resolved"]


@pytest.mark.parametrize("declared", [True, False])
def test_the_end_of_a_mission_resolves_its_dark_gate(harness, declared):
    harness.send(gate("opened"))
    harness.wait(HOUR)
    harness.send(event("mission", state="completed")) if declared else harness.wait(3 * DAY)
    assert [page["state"] for page in harness.pages()] == ["firing", "resolved"]
    harness.wait(1)
    harness.send(post())
    assert harness.health()["status"] == ("healthy" if declared else "critical")


def test_an_agent_that_went_quiet_while_a_gate_waits_on_it_is_named(harness):
    harness.send(
        post(agent="rev"), post(agent="busy"), *(gate("opened", a, waits_on=a) for a in ("rev", "busy"))
    )
    harness.wait(2 * HOUR)
    harness.send(post(agent="busy"))
    quiet = {gate["gate"]: gate["quiet_seconds"] for gate in harness.health()["gates"]["longest"]}
    assert quiet == {"rev": 2 * HOUR, "busy": None}
    assert "rev has been silent for 2 h" in harness.health()["diagnosis"][1]["text"]


def test_open_gates_are_limited(harness):
    receipt = harness.send(
        [gate("opened", i) for i in range(limits.OPEN_GATES + 1)], gate("closed", 0), post()
    )
    assert [(r.index, "limit" in r.error) for r in receipt.rejected] == [(limits.OPEN_GATES, True)]
