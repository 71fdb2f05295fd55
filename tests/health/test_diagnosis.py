import pytest

from tests.missions import flagged, ordinary
from tests.support import HOUR, Harness, event, gate, post, posts


def findings(harness, mission="m"):
    return {finding["name"]: finding["text"] for finding in harness.health(mission)["diagnosis"]}


@pytest.mark.parametrize("completed", [False, True])
def test_the_flagged_mission_names_its_dark_gates_and_the_ordinary_one_has_no_diagnosis(harness, completed):
    for events in (ordinary(), flagged()):
        harness.now = events[-1]["ts"]
        harness.send(events, [event("mission", state="completed", mission=events[0]["mission"])] * completed)
    assert findings(harness, "ordinary") == {}
    found = findings(harness, "flagged")
    assert list(found) == ["dark_gates", "correction_share", "few_rulings"]
    assert found["dark_gates"].startswith(
        "3 reviews waited 17 h to 19 h (review-2, review-1, review-0); 2 requests"
    )
    assert "rose" not in found["dark_gates"]  # it was high from the start


def test_a_rise_after_a_gate_opened_is_reported_and_called_a_possible_coincidence(harness):
    harness.send(posts(200, 0.14), gate("opened", kind="review"))
    harness.wait(17 * HOUR)
    harness.send(posts(200, 0.35))
    assert findings(harness)["dark_gates"] == (
        "1 review has waited 17 h (review-1). The share rose from 14% to 35% since the first opened,"
        " which may be a coincidence."
    )


def test_a_gate_that_was_answered_long_before_a_spiral_is_not_its_cause(harness):
    harness.send(gate("opened"))
    harness.wait(HOUR)
    harness.send(gate("closed"))
    harness.wait(48 * HOUR)
    harness.send(posts(60, 0.5))
    assert harness.pages()[-1]["cause"] is None


def test_every_dark_gate_is_counted_however_many_older_ones_are_within_their_limit():
    with Harness(gate_dark_minutes_by_kind={"human": 600}) as harness:
        harness.send([gate("opened", f"ask-{i}", kind="human") for i in range(25)])
        harness.wait(1)
        harness.send([gate("opened", i, kind="review") for i in range(35)])
        harness.wait(HOUR)
        assert findings(harness) == {"dark_gates": "35 reviews have waited up to 60 min (0, 1, 2, …)."}


def test_a_habit_of_cascades_is_named_in_a_spiral_after_they_have_resolved(harness):
    for _cascade in range(3):
        harness.send([post("concession", "cy", concedes_to="bo")] * 3)
        harness.wait(HOUR)
    harness.send(posts(60, 0.5))
    assert findings(harness)["cascade"].startswith("cy was at the centre of 3 concession cascades.")


def test_a_live_mission_that_has_recovered_has_no_diagnosis(harness):
    harness.send(posts(100, 0.5), posts(200, 0.05))
    assert harness.alerts("CorrectionSpiral", "resolved")
    assert findings(harness) == {}


def test_a_warning_is_not_explained_as_if_it_were_a_spiral(harness):
    harness.send(posts(200, 0.18), posts(11, 1, agent="bo"))
    assert list(findings(harness)) == ["correction_share"]
    assert "can be chance" in findings(harness)["correction_share"]


def test_one_agent_whose_mistakes_recur_and_are_caught_by_others_is_named(harness):
    harness.send([post(agent="bo"), post("correction", "ana", "It is 14, not 12.", concedes_to="bo")] * 40)
    assert list(findings(harness)) == [
        "correction_share",
        "rarely_self_caught",
        "cascade",
        "one_agent",
        "recurring_mistake",
    ]
    assert findings(harness)["one_agent"].startswith("ana revises in 100% of its posts, against 0%")
