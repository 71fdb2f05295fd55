from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import OperationalError

from spiralwatch.detectors.markers import Markers
from spiralwatch.pipeline import work
from spiralwatch.store.database import Unavailable
from tests.missions import flagged
from tests.support import DAY, HOUR, MINUTE, T0, Harness, event, gate, post, posts, write


@pytest.fixture
def stored(database_url):
    with Harness(database=database_url) as harness:
        yield harness


def test_an_event_sent_again_changes_nothing_and_another_under_its_id_is_rejected(stored):
    first = write("ana", {"a": 1, "b": 2}, id=7, ts=T0 - 5)
    again = [first | {"id": "7", "value": {"b": 2, "a": 1}}, first | {"ts": None}]
    others = [first | {"value": {"a": True, "b": 2}}, first | {"ts": T0 - 4}, post(id=7)]
    for receipt in (stored.send(first, again, others), stored.send(first, again, others)):
        assert [r.index for r in receipt.rejected] == [3, 4, 5]
        assert "already used by a different event (its `ts` differs)" in receipt.rejected[1].error
    assert stored.send(post(), post(), first | {"mission": "other"}).accepted == 3
    assert (stored.health()["memory"]["writes"], stored.health()["posts"]) == (1, 2)


def test_odd_names_and_text_are_stored_whole(stored):
    name, long = 'a/b "c" \'; --\n%_\\ 🦀', "🦀" * 500
    text = "nul \0 and \u2028"
    stored.send(post(text=text, mission=name, id=long, agent="a\0"), write("a", text, long * 4, mission=long))
    assert stored.send(post(text=text, mission=name, id=long, agent="a\0")).duplicates == 1
    assert (
        stored.reader.posts(name).posts[0].text == stored.reader.slot(long, long * 4).writes[0].value == text
    )


def test_a_failed_commit_leaves_no_trace(stored, monkeypatch):
    stored.send(post())
    before = stored.health()
    with monkeypatch.context() as patch:
        patch.setattr(
            work.stored,
            "save_missions",
            lambda *_: (_ for _ in ()).throw(OperationalError("", {}, OSError("full"))),
        )
        with pytest.raises(Unavailable):
            stored.send(posts(100, 0.5), post(mission="new"))
    assert (stored.health(), stored.pages(), stored.reader.has("new")) == (before, [], False)
    assert stored.http.get("/readyz").status_code == 200


def test_an_event_that_a_detector_fails_on_costs_only_itself(harness, monkeypatch):
    monkeypatch.setattr(Markers, "on_marker", lambda *_: 1 / 0)
    receipt = harness.send(
        post(), event("marker", name="x"), post(), event("marker", name="x", mission="only")
    )
    assert (receipt.accepted, [r.index for r in receipt.rejected]) == (2, [1, 3])
    assert (harness.health()["events"], harness.reader.has("only")) == (2, False)


def test_workers_that_write_to_the_same_missions_lose_nothing(database_url):
    def send(harness, worker):
        for batch in range(15):
            names = [f"m{(worker + batch + i) % 4}" for i in range(4)]
            own = [post(mission=name) for name in names]
            harness.send(own, [post(mission=name, id=batch) for name in names])

    with (
        Harness(database=database_url) as one,
        Harness(database=database_url) as two,
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(send, [one, two, one, two], range(4)))
        assert [two.health(f"m{i}")["posts"] for i in range(4)] == [75] * 4


def test_a_restart_while_firing_neither_resolves_nor_pages_again(database_url):
    for _restart in range(3):
        with Harness(database=database_url) as harness:
            harness.send(posts(60, 0.5))
            harness.wait(5)
            assert [page["state"] for page in harness.pages()] == ["firing"]


def replay(harness, events, size=40):
    for start in range(0, len(events), size):
        harness.send(events[start : start + size])
        harness.wait(0.5)


@pytest.mark.parametrize("age", [0, 100 * DAY])
def test_replaying_history_pages_nobody_and_gives_one_spiral(harness, age):
    events = [*flagged(), event("slot", slot="s", state="locked", ts=T0 - 4 * DAY)]
    harness.now += age
    replay(harness, events)
    harness.wait(10)
    assert harness.pages() == []
    assert len(harness.alerts("CorrectionSpiral", mission="flagged")) == 1


def test_a_backlog_pages_only_for_what_is_still_firing(harness):
    start = T0 - 3 * HOUR
    events = [gate("opened", ts=start), *(p | {"ts": start + 30 * i} for i, p in enumerate(posts(200, 0.4)))]
    events.insert(60, gate("closed", ts=start + 30 * MINUTE))
    replay(harness, events)
    assert harness.pages() == []
    harness.wait(2)
    assert [(page["name"], page["state"]) for page in harness.pages()] == [("CorrectionSpiral", "firing")]


def test_a_replay_that_says_more_follows_pages_only_for_what_fires_at_its_end(harness):
    opened = [gate("opened", name, ts=T0 - DAY, id=name) for name in ("answered", "left")]
    harness.send([one | {"more_follows": True} for one in opened])
    harness.wait(10 * MINUTE)
    harness.send(gate("closed", "answered", ts=T0 - DAY + 600))
    harness.wait(2)
    assert [page["subject"] for page in harness.pages()] == ["left"]
    assert harness.send(opened).duplicates == 2


def test_a_time_in_the_future_is_no_part_of_an_events_identity(harness):
    harness.send(post(id=1, ts=T0 + HOUR))
    assert harness.send(post(id=1, ts=T0 - 5), post(id=1, ts=T0 + DAY)).duplicates == 2


def test_a_busy_source_whose_clock_is_hours_behind_still_pages(harness):
    for one in posts(60, 0.5):
        harness.send(one | {"ts": harness.now - 2 * HOUR})
        harness.wait(1)
    assert len(harness.pages()) == 1


def test_a_page_names_the_mission_the_figure_the_likely_cause_and_a_link(harness):
    harness.send(gate("opened", kind="review", mission="a/b"))
    harness.wait(17 * HOUR)
    harness.send(posts(60, 0.5, mission="a/b"))
    page = harness.pages()[-1]
    assert page["summary"] == (
        "CorrectionSpiral in a/b: 50% of the last 50 posts revised an earlier claim (threshold 25.8%)."
        " 1 review has waited 17 h (review-1)."
    )
    assert page["url"] == "http://127.0.0.1:8471/missions/a%2Fb"


def test_each_receiver_has_a_lowest_severity():
    with Harness(slack_webhook_url="http://127.0.0.1:9/", slack_severity="warning") as harness:
        harness.send(posts(60, 0.5))
        assert [page["name"] for page in harness.pages()] == ["CorrectionSpiral"]
        assert [page["name"] for page in harness.pages("slack")] == ["CorrectionRateHigh", "CorrectionSpiral"]
