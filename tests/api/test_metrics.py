import re

from prometheus_client.parser import text_string_to_metric_families

from tests.services.prometheus import promtool
from tests.services.util import wait_until
from tests.support import DAY, HOUR, Harness, event, gate, post, posts, write

FIXED = {
    "posts", "revisions", "correction_share_ratio", "correction_threshold_ratio", "concession_cascades",
    "gate_wait_seconds", "gate_oldest_open_seconds", "memory_reversals", "alert_firing",
}  # fmt: skip


def families(harness):
    return {
        f.name.removeprefix("spiralwatch_"): f
        for f in text_string_to_metric_families(harness.http.get("/metrics").text)
    }


def values(harness, family):
    return {tuple(sample.labels.values()): sample.value for sample in families(harness)[family].samples}


def test_every_family_is_declared_from_the_start(harness):
    at_first = set(families(harness))
    harness.send(posts(60, 0.5), gate("opened"), gate("closed"))
    assert FIXED | {"kafka_lag_records", "notifications"} <= at_first == set(families(harness))


def test_a_spiralling_mission_is_exported_with_no_text_as_a_label(harness):
    name = 'a/"b"\\\n'
    events = [
        *posts(60, 0.5, text="SECRET"),
        gate("opened", "SECRET"),
        gate("opened", kind="SECRET"),
        gate("closed"),
    ]
    harness.send([e | {"mission": name} for e in (*events, *(write(a, a, "SECRET") for a in "ababa"))])
    harness.wait(60)
    text = harness.http.get("/metrics").text
    promtool("check", "metrics", input=text)
    assert not re.search("secret", text, re.IGNORECASE)
    assert values(harness, "correction_share_ratio") == {(name,): 0.5}
    assert values(harness, "gate_oldest_open_seconds") == {(name,): 60}
    assert values(harness, "memory_reversals") == {(name,): 3}
    assert {alert for alert, *_ in values(harness, "alert_firing")} == {
        "CorrectionRateHigh",
        "CorrectionSpiral",
        "ReversalSpiral",
    }
    assert 'spiralwatch_gate_wait_seconds_count{kind="other"} 1.0' in text


def test_a_label_never_makes_a_counter_fall(harness):
    harness.send(post("correction", id=1), event("label", post=1, revision="none"))
    assert values(harness, "revisions")["correction", "m"] == 1
    assert values(harness, "correction_cumulative_share_ratio") == {("m",): 0}


def test_series_go_when_a_mission_is_over_or_idle_and_stay_while_something_is_open():
    with Harness(gate_dark_minutes=10**5) as harness:
        harness.send(post(mission="idle"), gate("opened", mission="waiting"), post(mission="locked"))
        harness.send(
            event("slot", slot="s", state="locked", mission="locked"), event("mission", state="completed")
        )
        for seconds, exported in (
            (0, {"idle", "waiting", "locked"}),
            (7 * HOUR, {"waiting", "locked"}),
            (3 * DAY, {"locked"}),
        ):
            harness.wait(seconds)
            assert {name for (name,) in values(harness, "posts")} == exported


def test_past_the_cap_the_worst_are_kept_and_the_rest_counted():
    with Harness(metrics_max_missions=2) as harness:
        harness.send(
            posts(60, 0.5, mission="worst"),
            posts(60, 0.2, mission="next"),
            [post(mission=i) for i in range(5)],
        )
        assert set(values(harness, "posts")) == {("worst",), ("next",)}
        assert values(harness, "missions_omitted") == {(): 5}


def test_only_one_worker_exports_missions_and_another_takes_over(database_url):
    with Harness(database=database_url) as second:
        with Harness(database=database_url) as first:
            first.send(post())
            assert (len(values(first, "posts")), len(values(second, "posts"))) == (1, 0)
        wait_until(lambda: values(second, "posts"))
