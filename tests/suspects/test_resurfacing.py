import pytest

from tests.support import post, write
from tests.suspects.story import CLAIM, FINDING, RETRACTION, again, suspects


def test_claim_posted_or_written_after_its_retraction_has_resurfaced(harness):
    assert again(harness, FINDING, post(agent="bo", text=CLAIM), write("bo", CLAIM, "old"), RETRACTION) == []
    back = post(agent="cy", text=f"Morning. Remember, {CLAIM}", id="p"), write("cy", CLAIM, "new", id="w")
    assert again(harness, *back) == [("w", "text"), ("p", "text")]


@pytest.mark.parametrize(
    "text",
    [
        f"> {CLAIM}\nIt works for me.",
        f'"{CLAIM}" is what the wiki has.',
        f"{CLAIM} That was wrong.",
        f"Recap: Ana thought {CLAIM}",
        f"It is not true that {CLAIM}",
        CLAIM.replace("rejects", "doesn’t reject"),
        CLAIM.replace("rejects", "no longer rejects"),
        CLAIM.replace(".", "?"),
        f"What we retracted today:\n- The disk is full.\n- {CLAIM}",
    ],
)
def test_quoting_denying_or_recapping_is_not_resurfacing(harness, text):
    assert again(harness, FINDING, RETRACTION, post(agent="bo", text=text, derived_from="f")) == []


def test_neither_notice_brings_the_claim_back(harness):
    story = FINDING, write("bo", CLAIM, "a"), write("cy", CLAIM, "b", derived_from="f"), RETRACTION
    notices = (
        suspects(harness, *story).residue[0].notice,
        harness.health()["memory"]["retracted"][0]["notice"],
    )
    pasted = [
        [post(agent="lead", text=text), write("lead", text, f"notice{i}")] for i, text in enumerate(notices)
    ]
    assert again(harness, *pasted) == []
    assert harness.health()["memory"]["suspected"] == ["a"]


def test_carrying_the_claim_along_in_a_file_is_not_writing_it_again(harness):
    assert (
        again(harness, FINDING, write("bo", [CLAIM]), RETRACTION, write("cy", [CLAIM, "Sign commits."])) == []
    )
    assert again(harness, write("cy", []), write("di", [CLAIM], id="w")) == [("w", "text")]


def test_building_on_the_claim_resurfaces_it_and_building_on_its_retraction_does_not(harness):
    builds = post(agent="bo", text="So CI gets its own server.", id="p", derived_from="f")
    repairs = post(agent="cy", text="So CI needs no server of its own.", derived_from=["f", "r"])
    rule = write("di", "Use SQLite in CI.", id="w", derived_from="p")
    assert again(harness, FINDING, RETRACTION, builds, repairs, rule) == [
        ("w", "provenance"),
        ("p", "provenance"),
    ]
