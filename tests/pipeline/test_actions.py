import json

import pytest
from sqlalchemy import func, select

from spiralwatch.health.reader import NotFound
from spiralwatch.pipeline import actions
from spiralwatch.store.tables import metadata
from tests.missions import flagged
from tests.support import DAY, HOUR, MINUTE, Harness, event, gate, post, posts, write


def states(harness, receiver="webhook"):
    return [(page["name"], page["state"]) for page in harness.pages(receiver)]


def test_a_silence_holds_pages_until_it_ends(harness):
    harness.send(post())
    actions.silence(harness.pipeline, "m", 30)
    harness.send(posts(60, 0.5))
    harness.wait(29 * MINUTE)
    assert (harness.pages(), harness.health()["status"]) == ([], "critical")
    harness.wait(MINUTE)
    assert states(harness) == [("CorrectionSpiral", "firing")]
    actions.silence(harness.pipeline, "m", 30)
    harness.send(event("mission", state="completed"))
    assert states(harness)[-1] == ("CorrectionSpiral", "resolved")


def test_an_acknowledgement_is_shown_and_goes_once_to_the_pager_that_escalates():
    with Harness(pagerduty_routing_key="k" * 32) as harness:
        harness.send(posts(60, 0.5))
        alert_id = harness.alerts("CorrectionSpiral")[0]["id"]
        for _twice in range(2):
            actions.acknowledge(harness.pipeline, "m", alert_id)
        assert harness.alerts("CorrectionSpiral", "firing")[0]["acknowledged_at"]
        assert [bool(page["acknowledged_at"]) for page in harness.pages("pagerduty")] == [False, True]
        assert len(harness.pages()) == 1
        with pytest.raises(NotFound):
            actions.acknowledge(harness.pipeline, "m", 99)


def story():
    """Longer than a page of the log, with names that point back and forth."""
    return [
        event("label", post="f", concession=True),
        *(e | {"mission": "m"} for e in flagged()),
        post("finding", id="f"),
        write("ana", "rule", derived_from="f"),
        *posts(300, 0.4),
        post(None, text="retraction", reply_to="f"),
        event("label", post="flagged-20", revision="retraction"),
    ]


def test_recomputing_with_the_same_settings_changes_nothing(database_url):
    with Harness(database=database_url) as harness:
        harness.send(story())
        harness.wait(2 * MINUTE)
        before, pages = (harness.health(), harness.reader.posts("m", limit=1000)), harness.pages()
        actions.recompute(harness.pipeline, "m")
        harness.wait(0)
        assert (harness.health(), harness.reader.posts("m", limit=1000)) == before
        harness.wait(5)
        assert harness.pages() == pages != []


def test_recomputing_resolves_what_no_longer_fires_and_pages_for_no_history(database_url):
    with Harness(database=database_url, gate_dark_minutes=600) as old:
        old.send(gate("opened"), posts(100, 0.4))
    with Harness(database=database_url, baseline=0.4, webhook_url=None) as command:
        command.now += HOUR
        actions.recompute(command.pipeline, "m")
    with Harness(database=database_url) as service:
        service.wait(HOUR + 5)
        assert service.alerts("GateDark", "firing")
        assert service.health()["corrections"]["threshold"] == 0.53
        assert states(service) == [("CorrectionSpiral", "firing"), ("CorrectionSpiral", "resolved")]
        assert len({page["dedup_key"] for page in service.pages()}) == 1
        service.send(post())  # the team is still there, so the gate is no history
        assert states(service)[-1] == ("GateDark", "firing")


def test_an_export_gives_the_same_summary_elsewhere(harness):
    harness.send(story())
    exported = [json.loads(line) for line in b"".join(actions.export(harness.reader, "m")).splitlines()]
    with Harness() as elsewhere:
        elsewhere.send(exported)
        theirs, ours = elsewhere.health(), harness.health()
    assert theirs | {"activity": None} == ours | {"activity": None}


def rows(harness):
    with harness.database.read() as connection:
        totals = {
            name: connection.scalar(select(func.count()).select_from(t))
            for name, t in metadata.tables.items()
        }
    return totals | {"outbox": None}


def test_deleting_leaves_nothing_and_resolves_the_page(database_url):
    with Harness(database=database_url) as harness:
        harness.send(write("ana", 1, mission="other"))
        before = rows(harness)
        harness.send(story())
        actions.delete(harness.pipeline, "m")
        assert rows(harness) == before
        assert states(harness) == [("CorrectionSpiral", "firing"), ("CorrectionSpiral", "resolved")]


def test_retention_spares_live_missions_and_history_that_just_arrived(harness):
    harness.send(
        post(mission="ended"), event("mission", state="completed", mission="ended"), post(mission="idle")
    )
    harness.wait(2 * DAY)
    harness.send(post(mission="imported", ts=1e9))
    while actions.expire(harness.pipeline, days=1):
        pass
    assert {summary.mission for summary in harness.reader.fleet().missions} == {"idle", "imported"}
