from tests.missions import flagged, ordinary
from tests.pages.scenes import read
from tests.support import HOUR, T0, event, gate, post, posts


def missions_on(page):
    return [href.removeprefix("/missions/") for href in page.values("href") if href.startswith("/missions/")]


def test_the_empty_fleet_says_how_to_send_an_event(harness):
    page = read(harness, "/")
    assert "No missions yet" in page.text
    assert f"curl {harness.settings.base_url}/v1/events" in page.text


def test_the_fleet_is_worst_first_and_its_pages_hold_each_mission_once(harness):
    harness.send(gate("opened", kind="review", mission="stuck", ts=T0 - 2 * HOUR))
    harness.send([post(mission=f"fine-{number}") for number in range(30)])
    first = read(harness, "/")
    assert missions_on(first)[0] == "stuck"
    assert "1 critical 0 warning 30 healthy" in first.text
    assert "1 review has waited 2 h" in first.text
    second = read(harness, next(href for href in first.values("href") if "cursor=" in href))
    listed = missions_on(first) + missions_on(second)
    assert len(listed) == len(set(listed)) == 31


def test_two_missions_are_chosen_by_links_and_compared(harness):
    harness.send(ordinary(), flagged())
    assert "/compare?b=flagged" in read(harness, "/missions/flagged").values("href")
    assert "/compare?a=ordinary&b=flagged" in read(harness, "/compare?b=flagged").values("href")
    text = read(harness, "/compare?a=ordinary&b=flagged").text
    assert "correction share 12.8% 32.7% 2.5×" in text
    assert "posts per active hour" in text


def test_the_fleet_is_grouped_by_a_label(harness):
    for mission, model, share in (("a", "small", 0.2), ("b", "large", 0.05)):
        harness.send(event("mission", mission=mission, state="started", labels={"model": model}))
        harness.send(posts(100, share, mission=mission))
    assert "/compare?label=model" in read(harness, "/compare").values("href")
    text = read(harness, "/compare?label=model").text
    assert "large 5.0%" in text
    assert "small 20.0%" in text
    assert "No mission has this label" in read(harness, "/compare?label=scaffold").text
