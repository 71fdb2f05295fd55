import pytest

from tests.missions import flagged, ordinary
from tests.support import DAY, HOUR, T0, Harness, event, post, posts


def states(harness):
    return [(page["name"], page["state"]) for page in harness.pages()]


def live(harness, events):
    for one in events:
        harness.send(one)


@pytest.mark.parametrize("seed", range(3))
def test_the_field_study_missions_give_its_figures(harness, seed):
    harness.send(ordinary(seed), flagged(seed))
    calm, spiral = harness.health("ordinary"), harness.health("flagged")
    keys = ("share", "posts_per_criterion", "per_criterion")
    assert [calm["corrections"][key] for key in keys] == pytest.approx([0.128, 22.5, 2.9], rel=0.01)
    assert [spiral["corrections"][key] for key in keys] == pytest.approx([0.327, 47.4, 15.5], rel=0.01)
    assert (calm["posts"], calm["agent_count"], calm["rulings"]["by_agent"]) == (1012, 5, {"lead": 149})
    assert calm["alerts"] == []
    assert len(harness.alerts("CorrectionSpiral", mission="flagged")) == 1
    assert spiral["gates"]["by_kind"]["review"]["median_wait_seconds"] == 18 * HOUR


def test_figures_that_cannot_be_computed_yet_are_null(harness):
    harness.send(event("mission", state="started"))
    figures, gates = harness.health()["corrections"], harness.health()["gates"]
    assert [figures[key] for key in ("share", "rolling_share", "per_criterion", "posts_per_criterion")] == [
        None
    ] * 4
    assert gates["oldest_open_seconds"] is gates["median_wait_seconds"] is None
    harness.send(posts(49, 1))
    assert harness.health()["corrections"]["rolling_share"] is None
    assert harness.health()["alerts"] == []


def test_declarations_mean_what_the_contract_says(harness):
    harness.send(
        post("finding", "ana", "a retraction", id=1),
        post(None, "ana", supersedes=1),
        post("RECANTED", "bo", parent_seq=1),
        post("correction", "ana", concedes_to="bo"),
        post("concession", "ana"),
        post("ruling", "lead", supersedes=1),
        post("correction", "pat", role="human"),
        post(None, "pat", "a correction", role="human"),
    )
    health = harness.health()
    keys = ("corrections", "retractions", "self_caught", "triggered", "of_teammates", "share")
    assert [health["corrections"][key] for key in keys] == [2, 1, 1, 1, 1, 3 / 8]
    assert health["concessions"]["count"] == 2


def test_a_criterion_delivered_twice_counts_once(harness):
    harness.send(posts(10, 0.2), [event("criterion", criterion=name) for name in ("a", "b")])
    harness.send(event("criterion", criterion="a"))
    assert harness.health()["corrections"]["posts_per_criterion"] == 5


def test_corrections_upon_corrections_make_a_chain(harness):
    harness.send(post(id=0), [post("correction", id=i, supersedes=i - 1) for i in (1, 2)])
    harness.send(post("retraction", supersedes=2), post("correction"))
    assert [harness.health()["corrections"][key] for key in ("chained", "chain_depth")] == [2, 3]


def test_a_share_that_hovers_at_the_threshold_pages_once(harness):
    live(harness, posts(100, 0.4) + 4 * (posts(100, 0.2) + posts(100, 0.33)))
    assert states(harness) == [("CorrectionSpiral", "firing")]
    assert len(harness.alerts("CorrectionRateHigh")) == 1


def test_a_spiral_resolves_when_the_team_recovers_and_a_new_one_pages_anew(harness):
    live(harness, posts(100, 0.4) + posts(150, 0.1))
    assert harness.health()["status"] == "healthy"
    live(harness, posts(45, 0.5))
    first, resolved, second = harness.pages()
    assert first["dedup_key"] == resolved["dedup_key"] != second["dedup_key"]
    assert (first["fired_at_post"], resolved["state"]) == (50, "resolved")


def test_a_share_that_settles_just_under_the_threshold_resolves_in_the_end(harness):
    harness.send(posts(100, 0.5), posts(420, 0.23))
    assert harness.health()["status"] == "healthy"


@pytest.mark.parametrize("share", [0.05, 0.2, 0.25])
def test_an_ordinary_share_never_pages(harness, share):
    harness.send(posts(1500, share))
    assert harness.alerts("CorrectionSpiral") == []


def test_one_burst_warns_and_does_not_page(harness):
    harness.send(posts(200, 0.18), posts(11, 1))
    assert harness.health()["status"] == "warning"


def test_a_quiet_spiral_resolves_and_pages_again_only_on_new_evidence(harness):
    harness.send(posts(100, 0.5))
    harness.wait(6 * HOUR)
    live(harness, posts(5, 0))
    assert [state for _name, state in states(harness)] == ["firing", "resolved"]
    live(harness, posts(30, 0.6))
    assert len(harness.pages()) == 3


def test_a_slow_team_spirals_too(harness):
    harness.send([p | {"ts": T0 - (60 - i) * 7 * HOUR} for i, p in enumerate(posts(60, 0.5))])
    assert harness.alerts("CorrectionSpiral")


def test_completion_resolves_and_a_last_word_does_not_page_again(harness):
    harness.send(posts(100, 0.5))
    harness.send(event("mission", state="completed"))
    harness.wait(5)
    live(harness, posts(3, 1))
    assert harness.health()["status"] == "healthy"
    live(harness, posts(60, 0.5))
    assert [state for _name, state in states(harness)] == ["firing", "resolved", "firing"]


def test_short_runs_under_one_name_add_up_to_a_spiral(harness):
    for _run in range(2):
        harness.send(event("mission", state="started"), posts(45, 0.5), event("mission", state="completed"))
    assert len(harness.alerts("CorrectionSpiral")) == 1


def test_labels_that_disprove_a_spiral_resolve_it_and_labels_can_raise_one(harness):
    harness.send([p | {"id": i} for i, p in enumerate(posts(100, 0.5))])
    live(harness, [event("label", post=i, revision="none") for i in range(1, 100, 2) if i % 10 != 1])
    assert (harness.health()["status"], harness.health()["corrections"]["rolling_share"]) == ("healthy", 0.1)
    live(harness, [event("label", post=i, revision="Retraction") for i in range(0, 100, 2)])
    assert harness.health()["corrections"]["retractions"] == 50
    assert [state for _name, state in states(harness)] == ["firing", "resolved", "firing"]


def test_a_person_outranks_the_judge_who_outranks_only_the_classifier(harness):
    harness.send(
        post(None, text="plain", id="read"), post(None, text="plain", id="seen"), post(id="declared")
    )
    harness.send(event("label", post="seen", revision="none"))
    harness.send(
        [event("label", post=ref, revision="correction", by="judge") for ref in ("read", "seen", "declared")]
    )
    assert [post.id for post in harness.reader.posts("m", "revisions").posts] == ["read"]


def test_a_person_who_says_whose_claim_it_was_outranks_the_judge_too(harness):
    harness.send(post(None, text="correction", id=1), event("label", post=1, target="other"))
    harness.send(event("label", post=1, revision="none", by="judge"))
    assert harness.health()["corrections"]["of_teammates"] == 1


def test_a_label_may_come_before_its_post_or_name_one_without_an_id(harness):
    harness.send(event("label", post="late", revision="correction"), post())
    harness.send(post(id="late"), event("label", post="~2", revision="retraction"))
    assert harness.health()["corrections"]["share"] == 1


def test_unread_posts_are_left_out_and_never_look_healthy(harness):
    harness.send([post(None, text="unread", id=i) for i in range(3)], event("mission", state="completed"))
    harness.wait(5 * DAY)
    health = harness.health()
    assert (health["status"], health["unread"], health["corrections"]["share"]) == ("warning", 3, None)
    harness.send(
        [event("label", post=i, revision="correction" if i else "none", by="judge") for i in range(3)]
    )
    health = harness.health()
    assert (health["status"], health["unread"]) == ("healthy", 0)
    assert health["corrections"]["share"] == pytest.approx(2 / 3)


def test_a_stray_unread_post_is_counted_and_raises_nothing(harness):
    harness.send(post(), post(None, text="unread"))
    assert (harness.health()["unread"], harness.health()["alerts"]) == (1, [])


def test_the_timeline_is_bounded_and_follows_the_share(harness):
    harness.send(posts(3000, 0.1), posts(3000, 0.4))
    points = harness.reader.timeline("m")
    assert len(points) <= 160
    assert {point.rolling_share for point in points if 100 <= point.post <= 3000} == {0.1}
    assert {point.rolling_share for point in points if point.post >= 3100} == {0.4}


def test_the_test_follows_a_set_baseline():
    with (
        Harness(baseline=0.04, baseline_sigma=0.03) as low,
        Harness(baseline=0.3, baseline_sigma=0.1) as high,
    ):
        low.send(posts(300, 0.21))
        high.send(posts(300, 0.4))
        assert (low.health()["status"], high.health()["status"]) == ("critical", "healthy")
        assert low.health()["corrections"]["baseline_source"] == "configured"


def fleet(shares, length=100):
    return [
        e
        for index, share in enumerate(shares)
        for e in (
            *posts(length, share, mission=f"old-{index}"),
            event("mission", state="completed", mission=f"old-{index}"),
        )
    ]


@pytest.mark.parametrize(
    ("shares", "baseline", "threshold"),
    [
        ([0.08, 0.1, 0.12, 0.14, 0.16] * 2, 0.12, 0.179),
        ([0.02] * 10, 0.02, 0.15),
        ([0.4] * 10, 0.4, 0.3),
        ([0.02] * 9, 0.128, 0.258),
    ],
)
def test_the_baseline_is_learned_within_bounds_and_a_mission_keeps_its_own(
    harness, shares, baseline, threshold
):
    harness.send(post(mission="earlier"), fleet(shares), post())
    figures = harness.health()["corrections"]
    assert (figures["baseline"], figures["threshold"]) == pytest.approx((baseline, threshold), abs=0.001)
    harness.send(post(mission="earlier"), post(mission="later"))
    assert harness.health("earlier")["corrections"]["baseline_source"] == "default"
    assert harness.health("later")["corrections"]["baseline"] == figures["baseline"]


def test_missions_that_went_silent_teach_the_baseline_and_short_ones_do_not(harness):
    harness.send(fleet([0.5] * 10, length=99), *(posts(100, 0.05, mission=f"silent-{i}") for i in range(10)))
    harness.send(post(mission="soon"))
    harness.wait(3 * DAY)
    harness.send(post())
    assert [harness.health(name)["corrections"]["baseline"] for name in ("soon", "m")] == [0.128, 0.05]


def test_a_fleet_that_spirals_still_pages(harness):
    harness.send(fleet([0.4] * 10), posts(300, 0.35))
    assert harness.alerts("CorrectionSpiral")
