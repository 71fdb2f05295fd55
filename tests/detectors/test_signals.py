import random

import pytest

from tests.support import HOUR, MINUTE, T0, Harness, event, post, posts


def test_a_declared_mission_stalls_after_an_hour_and_recovers(harness):
    harness.send(event("mission", state="started"), post(mission="undeclared"))
    harness.wait(59 * MINUTE)
    harness.send(post())
    harness.wait(59 * MINUTE)
    assert harness.health()["alerts"] == []
    harness.wait(MINUTE)
    assert (harness.health()["status"], harness.health("undeclared")["status"]) == ("warning", "healthy")
    harness.wait(1)
    harness.send(post(), event("mission", state="completed"))
    harness.wait(2 * HOUR)
    assert [alert["state"] for alert in harness.health()["alerts"]] == ["resolved"]


def test_idle_hours_do_not_dilute_the_pace(harness):
    harness.send([post(ts=T0 - T0 % HOUR - hour * HOUR + i) for hour in (30, 2, 30) for i in range(10)])
    assert harness.health()["activity"]["posts_per_active_hour"] == 15


@pytest.mark.parametrize(
    ("first", "second", "crossings"),
    [
        ({"ts": T0 - 9.9}, {"ts": T0 - 9.2}, 1),
        ({"ts": T0 - 9}, {"ts": T0 - 9}, 1),
        ({"ts": T0 - 9}, {"ts": T0 - 8}, 0),
        ({"ts": T0 - 9}, {"ts": T0 - 9, "reply_to": 1}, 0),
        ({"ts": T0 - 9}, {"ts": T0 - 9, "channel": "elsewhere"}, 0),
        ({}, {}, None),
        ({"ts": "2026-01-01 10:00"}, {"ts": "2026-01-01 10:00"}, None),
    ],
)
def test_posts_cross_only_where_their_stated_times_show_it(harness, first, second, crossings):
    harness.send(post(agent="ana", id=1, **first), post(agent="bo", **second))
    assert harness.health()["activity"]["crossings"] == crossings


def test_figures_by_agent(harness):
    harness.send(
        [post("correction", "ana", f"It is {i} rows, not {i + 1}.") for i in range(3)],
        post("retraction", "ana", "I did it again: wrong branch.", concedes_to="bo", id="c"),
        post(agent="bo"),
        event("label", post="c", warranted=False),
    )
    ana, bo = harness.health()["agents"]
    assert [ana[key] for key in ("share_of_revisions", "self_caught", "triggered")] == [1, 3, 1]
    assert (ana["concedes_to"], ana["judged"], ana["unwarranted_rate"]) == ({"bo": 1}, 1, 1)
    assert list(ana["recurring"].values()) == [3, 1]
    assert (bo["share"], bo["unwarranted_rate"]) == (0, None)


@pytest.mark.parametrize(("length", "change"), [(200, "fell"), (15, "unclear")])
def test_a_marker_shows_an_effect_only_with_enough_posts(harness, length, change):
    harness.send(posts(length, 0.4), event("marker", name="observer"), posts(length, 0.1))
    shift = harness.health()["markers"][0]["shift"]
    assert shift["change"] == change
    assert shift["before"]["low"] < shift["before"]["share"] == 0.4 < shift["before"]["high"]


def test_bursts_alone_seldom_look_like_an_effect():
    rng, events = random.Random(1), []
    for mission in range(200):
        revises = False
        for index in range(160):
            revises = rng.random() < 0.2 * 0.7 + 0.3 * revises
            events.append(post("correction" if revises else "message", mission=mission))
            events += [event("marker", name="x", mission=mission)] * (index == 80)
    with Harness() as harness:
        harness.send(events)
        changes = [summary.markers[0].shift.change for summary in harness.reader.fleet(200).missions]
    assert changes.count("unclear") >= 186
