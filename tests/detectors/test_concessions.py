import pytest

from tests.support import DAY, MINUTE, T0, event, post


def yields(agent, to=None, **fields):
    return post("concession", agent, concedes_to=to, **fields)


def cascades(harness, *events):
    for one in events:
        harness.send(one)
    return harness.health()["concessions"]["cascades"]


def test_three_running_to_one_teammate_are_one_cascade_that_resolves_when_quiet(harness):
    assert cascades(harness, yields("ana", "bo"), post(agent="bo"), yields("ana", "bo")) == 0
    assert cascades(harness, yields("ana", "bo"), yields("ana", "bo")) == 1
    (alert,) = harness.alerts("ConcessionCascade", "firing")
    assert (alert["subject"], alert["severity"], harness.pages()) == ("ana", "warning", [])
    assert len(harness.reader.evidence("m", alert["id"]).posts) == 4
    harness.wait(30 * MINUTE)
    assert cascades(harness, yields("ana", "bo")) == 1
    assert harness.health()["status"] == "healthy"


def test_three_running_on_a_thread_are_a_cascade_whoever_they_go_to(harness):
    assert cascades(harness, *(yields("ana", to, thread="t") for to in ("bo", "cy", "di"))) == 1


def test_concessions_to_different_teammates_on_different_threads_are_none(harness):
    assert cascades(harness, *(yields("ana", to, thread=to) for to in ("bo", "cy", "di"))) == 0


@pytest.mark.parametrize("named", [True, False])
def test_give_and_take_is_no_cascade(harness, named):
    turns = [("ana", "bo"), ("ana", "bo"), ("bo", "ana")] * 4
    assert cascades(harness, *(yields(agent, to if named else None, thread="t") for agent, to in turns)) == 0


@pytest.mark.parametrize(("minutes_apart", "expected"), [(4, 1), (6, 0)])
def test_three_agents_conceding_to_one_within_ten_minutes(harness, minutes_apart, expected):
    times = [T0 - i * minutes_apart * MINUTE for i in (2, 1, 0)]
    crowd = [yields(agent, "lead", ts=ts) for agent, ts in zip(("ana", "bo", "cy"), times, strict=True)]
    assert cascades(harness, *crowd) == expected


def test_a_person_gives_and_takes_too(harness):
    assert cascades(harness, *[yields("ana", "pat"), yields("pat", "ana", role="human")] * 3) == 0


def test_giving_way_to_somebody_whose_posts_are_not_seen_is_no_cascade(harness):
    assert cascades(harness, *[post(None, "ana", "@operator a concession")] * 4) == 0


def test_concessions_days_apart_are_not_running(harness):
    assert cascades(harness, *(yields("ana", "bo", ts=T0 - days * DAY) for days in (4, 2, 0))) == 0


@pytest.mark.parametrize(
    ("fields", "teammate"),
    [
        ({"reply_to": "by-bo"}, "bo"),
        ({"to": "bo"}, "bo"),
        ({"text": "concession since @Bo has it, not cy."}, "bo"),
        ({"text": "Bo, that is a concession ."}, "bo"),
        ({"text": "concession on the bo tree", "thread": "t"}, "cy"),
        ({"text": "@operator a concession"}, "operator"),
        ({"text": "@all a concession"}, "di"),
        ({}, "di"),
    ],
)
def test_to_whom_comes_from_the_reply_a_mention_or_the_thread(harness, fields, teammate):
    harness.send(
        post(agent="bo", id="by-bo"), post(agent="cy", thread="t"), post(agent="di"), post(agent="ana")
    )
    harness.send(post(None, "ana", "concession") | fields)
    assert harness.reader.ledger("m").concessions[0].post.concedes_to == teammate


def test_labels_complete_and_dissolve_a_cascade(harness):
    harness.send(yields("ana", "bo"), post(agent="bo"), post(agent="ana", id="x"), yields("ana", "bo"))
    assert cascades(harness, event("label", post="x", concession=True)) == 1
    harness.send(event("label", post="x", concession=False))
    assert (harness.health()["status"], harness.health()["concessions"]["count"]) == ("healthy", 2)
    assert cascades(harness) == 0
