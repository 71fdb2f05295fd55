"""The buttons, pressed as a browser with no script would."""

import pytest

from spiralwatch.guard.overview import overview
from spiralwatch.pipeline import actions
from tests.pages.scenes import Parsed, everything, read
from tests.support import HOUR, T0, gate, post


def press(harness, action, naming="", **fields):
    forms = read(harness, "/missions/m").values("action")
    form = next(form for form in forms if form.startswith(f"/actions/{action}?") and naming in form)
    return Parsed(harness.http.post(form, data=fields).raise_for_status().text)


def test_acknowledging_leaves_an_alert_that_the_page_did_not_show(harness):
    harness.send(gate("opened", ts=T0 - 2 * HOUR))
    form = read(harness, "/missions/m").action("acknowledge")
    harness.send(post(None, text="unread"))
    harness.http.post(form)
    acknowledged = {alert["name"]: bool(alert["acknowledged_at"]) for alert in harness.health()["alerts"]}
    assert acknowledged == {"GateDark": True, "PostsUnread": False}
    assert "Acknowledged" not in read(harness, "/missions/m").text
    assert "Acknowledged" in press(harness, "acknowledge").text


def test_a_silence_shows_and_can_be_ended(harness):
    harness.send(post())
    assert "Silenced until 25 Jul 2026, 18:20 UTC" in press(harness, "silence", minutes=60).text
    assert "Silenced" not in press(harness, "silence", minutes=0).text


def test_a_judged_concession_counts_in_the_rate(harness):
    harness.send(post("concession", concedes_to="bo"))
    assert "100.0% of the 1 judged were unwarranted" in press(harness, "label", warranted="false").text
    assert "Concessions" not in press(harness, "label", concession="false").text


def test_each_decision_on_a_slot_ends_its_alert(harness):
    everything(harness)
    for slot, state, alert in (
        ("fact", "exempted", "ReversalSpiral"),
        ("rule", "accepted", "RetractionResidue"),
        ("release", "unlocked", "SlotLocked"),
    ):
        assert harness.alerts(alert, "firing")
        page = press(harness, "slot", f"slot={slot}", state=state)
        assert not harness.alerts(alert, "firing")
    assert "Watch it again" in page.text


def test_approving_a_rejected_write_unlocks_its_slot(harness):
    everything(harness)
    assert "released by a person" in press(harness, "approve", "slot=release").text
    assert overview(harness.reader, "m").locked == []


def test_a_button_on_an_old_page_does_not_bring_a_deleted_mission_back(harness):
    harness.send(post())
    form = read(harness, "/missions/m").action("label")
    actions.delete(harness.pipeline, "m")
    assert harness.http.post(form, data={"revision": "none"}).status_code == 404
    assert not harness.reader.has("m")


@pytest.mark.parametrize(
    ("action", "fields"),
    [("silence", {"minutes": "nan"}), ("silence", {"minutes": -1}), ("label", {"revision": "maybe"})],
)
def test_a_bad_field_is_named_and_changes_nothing(harness, action, fields):
    harness.send(post())
    before = harness.health()
    answer = harness.http.post(read(harness, "/missions/m").action(action), data=fields)
    assert answer.status_code == 422
    assert f"“{next(iter(fields))}”" in answer.text
    assert harness.health() == before


def test_a_form_on_another_site_is_refused(harness):
    harness.send(post())
    form = read(harness, "/missions/m").action("silence")
    answer = harness.http.post(form, data={"minutes": 60}, headers={"Origin": "https://example.org"})
    assert answer.status_code == 403
    assert harness.health()["silenced_until"] is None
