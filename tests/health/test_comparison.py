import csv
import io

import pytest

from tests.missions import flagged, ordinary
from tests.support import event, post, posts


def test_compare_gives_the_field_studys_results_and_places_both_in_the_fleet(harness):
    harness.send(ordinary(), flagged(), *(posts(100, i / 100, mission=i) for i in (9, 10, 11, 14, 15, 20)))
    answer = harness.http.get("/v1/compare", params={"a": "ordinary", "b": "flagged"}).json()
    rows = {row["figure"]: row for row in answer["rows"]}
    figures = ("posts_per_active_hour", "posts_per_criterion", "share", "revisions_per_criterion")
    assert [rows[figure]["ratio"] for figure in figures] == pytest.approx([1, 2.1, 2.55, 5.4], abs=0.05)
    assert (rows["share"]["a_percentile"], rows["share"]["b_percentile"]) == (43.8, 93.8)
    assert rows["posts_per_criterion"]["a_percentile"] is None  # two missions are no distribution
    assert rows["dark_gates"]["ratio"] is None


def test_missions_are_grouped_by_a_label(harness):
    for name, (model, share) in enumerate(
        [("big", 0.1), ("big", 0.2), ("big", 0.6), ("small", 0.3), (None, 0)]
    ):
        harness.send(
            event("mission", state="started", mission=name, labels={"model": model}),
            posts(10, share, mission=name),
        )
    groups = harness.http.get("/v1/groups?label=model").json()["groups"]
    assert [(g["value"], g["missions"], g["share"], g["highest_share"]) for g in groups] == [
        ("big", 3, 0.2, 0.6),
        ("small", 1, 0.3, 0.3),
        (None, 1, 0, 0),
    ]


def test_the_ledger_has_the_claim_and_the_prompt_and_its_csv_keeps_text_as_text(harness):
    claim, prompt = '=HYPERLINK("x")', ' +1, "no"\nline two\0'
    harness.send(post(agent="ana", text=claim), post(agent="@bo", text=prompt, id="-p"))
    harness.send(
        post("concession", "ana", "Fine.", reply_to="-p", id="c"), event("label", post="c", warranted=False)
    )
    harness.send([post("concession", "cy")] * 600)
    rows = list(
        csv.DictReader(
            io.StringIO(harness.http.get("/v1/missions/m/concessions.csv").content.decode("utf-8-sig"))
        )
    )
    assert len(rows) == 601
    keys = ("conceded_to", "warranted", "claim", "claim_is_certain", "prompt_post", "prompt")
    assert [rows[-1][key] for key in keys] == [
        "'@bo", "no", f"'{claim}", "no", "'-p", "' +1, \"no\"\nline two␀",
    ]  # fmt: skip
    assert harness.health()["concessions"] | {"cascades": 0} == {
        "count": 601,
        "cascades": 0,
        "judged": 1,
        "unwarranted_rate": 1,
    }
