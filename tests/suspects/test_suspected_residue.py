import pytest

from benchmarks import suspected
from tests.support import event, post, write
from tests.suspects.story import CLAIM, FINDING, RETRACTION, slots, suspects

OTHER = "Run the tests before merging."


def test_write_that_repeats_the_claim_is_suspected_apart_and_never_alerts(harness):
    (found,) = suspects(harness, FINDING, write("bo", CLAIM, "db"), write("cy", OTHER), RETRACTION).residue
    assert (found.claim.id, found.retraction.id, [w.slot for w in found.writes]) == ("f", "r", ["db"])
    for named in ("@bo", CLAIM, "typo in the password", "suspected", "- db (written by bo)"):
        assert named in found.notice
    assert "@cy" not in found.notice
    harness.wait(3600)
    health = harness.health()
    assert (health["memory"]["suspected"], health["memory"]["residue"], health["alerts"]) == (["db"], [], [])


@pytest.mark.parametrize(
    "value",
    [
        CLAIM.upper(),
        "Connections from CI runners are refused by the staging DB",
        f"# Notes\r\n- {OTHER}\r\n- {CLAIM}\r\n",
        "As we saw this week, the staging database rejects\nconnections from the CI runners.",
        {"facts": [{"text": CLAIM}], "version": 2},
        f'{{"facts": ["{CLAIM}"]}}',
        "Do not use it: the staging database rejects connections from the CI runners.",
    ],
)
def test_the_claim_is_found_in_any_shape(harness, value):
    assert slots(harness, FINDING, write("bo", value), RETRACTION) == ["fact"]


@pytest.mark.parametrize(
    "value",
    [
        "The staging database does not reject connections from the CI runners.",
        "The staging database accepts connections from the CI runners.",
        "The production database rejects connections from the CI runners.",
        "CI runners are billed by the minute, and the staging database by the hour.",
        f"RETRACTED: {CLAIM}",
        f"## Withdrawn\n- {OTHER}\n- {CLAIM}",
        {"claim": CLAIM, "status": "refuted"},
        {CLAIM.rstrip("."): False},
        "Check whether the staging database rejects connections from the CI runners.",
        *(None, "", 7, [], "\x00\x1b[2J", "[" * 5000),
    ],
    ids=lambda value: ascii(value)[:60],
)
def test_a_correction_or_the_same_topic_is_no_dependant(harness, value):
    assert slots(harness, FINDING, write("bo", value), RETRACTION) == []


def test_the_new_figure_is_no_dependant(harness):
    says = "The vendor API allows {} requests per minute.".format
    writes = [write("bo", says(figure), figure) for figure in ("1200", "1,200", "600", "12000")]
    assert slots(harness, FINDING | {"text": says("1,200")}, writes, RETRACTION) == ["1,200", "1200"]


def test_cleaning_the_slot_ends_the_suspicion_and_adding_a_line_does_not(harness):
    assert slots(harness, FINDING, write("bo", [CLAIM]), RETRACTION, write("cy", [CLAIM, OTHER])) == ["fact"]
    assert suspects(harness).residue[0].writes[0].agent == "bo"
    assert slots(harness, write("cy", [OTHER])) == []


def test_acceptance_lasts_while_the_slot_holds_the_claim(harness):
    accept = event("slot", slot="fact", state="accepted")
    assert slots(harness, FINDING, write("bo", CLAIM), accept, RETRACTION) == ["fact"]
    assert slots(harness, accept) == []
    assert slots(harness, write("cy", f"{CLAIM} {OTHER}")) == []
    assert slots(harness, write("cy", None), write("di", CLAIM)) == ["fact"]


def test_rule_justified_by_the_claim_is_suspected_until_the_rule_goes(harness):
    rule = "Point CI at a local database."
    story = [FINDING, write("bo", OTHER), write("bo", f"{OTHER}\n{rule}", justification=CLAIM), RETRACTION]
    assert slots(harness, story, write("cy", f"{rule}\n{OTHER}\nSign commits.", justification="Tidy.")) == [
        "fact"
    ]
    assert slots(harness, write("cy", OTHER)) == []


def test_declared_residue_is_not_suspected_as_well(harness):
    writes = write("bo", CLAIM, "declared", derived_from="f"), write("cy", CLAIM, "undeclared")
    assert slots(harness, FINDING, *writes, RETRACTION) == ["undeclared"]
    assert harness.health()["memory"]["residue"] == ["declared"]


def test_declared_dependant_of_a_claim_that_is_linked_by_text_is_suspected(harness):
    unnamed = post("retraction", "ana", "I was wrong about the staging database.")
    assert slots(harness, FINDING, write("bo", "Use SQLite in CI.", derived_from="f"), unnamed) == ["fact"]
    assert harness.health()["memory"]["residue"] == []


@pytest.mark.parametrize(
    "retraction",
    [
        post(None, "ana", "A retraction since the staging database is fine."),
        post("retraction", "ana", "Scratch that."),
        post("retraction", "ana", "Not so.", reply_to="f"),
        post("retraction", "cy", "It is false that the staging database rejects connections."),
        post("retraction", "pat", "The finding on the staging database is void.", role="human"),
        post(
            "retraction", "ana", 'My "database rejects connections" was wrong. ' + "The build is green. " * 20
        ),
    ],
    ids=["classified", "bare", "reply", "teammate", "person", "quoted in a long post"],
)
def test_retraction_that_names_no_post_is_linked_by_its_text(harness, retraction):
    tests = post("finding", "ana", "The login tests need a running mail server.")
    writes = write("bo", CLAIM, "db"), write("bo", tests["text"], "tests")
    assert slots(harness, tests, FINDING, *writes, retraction) == ["db"]


def test_retraction_that_fits_two_claims_equally_is_linked_to_neither(harness):
    second = post("finding", "ana", "The staging database is backed up every night.")
    vague = post("retraction", "ana", "I was wrong about the staging database.")
    assert (
        slots(harness, FINDING, second, write("bo", CLAIM, "a"), write("bo", second["text"], "b"), vague)
        == []
    )


def test_what_a_retraction_gives_as_the_truth_is_not_its_claim(harness):
    truth = "Our chart now shows an empirical envelope of measured runs."
    retraction = post(
        "retraction", "ana", "'Proved bound' was wrong (it is an empirical envelope of measured runs)."
    )
    assert slots(harness, post("finding", "ana", truth), write("bo", truth), retraction) == []


def test_labels_make_and_unmake_the_retraction(harness):
    assert slots(harness, FINDING, write("bo", CLAIM), RETRACTION | {"kind": "correction"}) == []
    assert slots(harness, event("label", post="r", revision="retraction")) == ["fact"]
    assert slots(harness, event("label", post="r", revision="none")) == []


def test_a_retraction_that_is_retracted_leaves_nothing(harness):
    assert slots(harness, FINDING, write("bo", CLAIM), RETRACTION, post("retraction", supersedes="r")) == []


def test_the_development_stories_have_no_false_suspect():
    counts, errors = suspected.score("development")
    assert not [error for error in errors if error.split()[1] == "false"]
    assert counts["residue", "found"] >= 19
    assert counts["resurfaced", "found"] >= 3
