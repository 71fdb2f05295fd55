import pytest

from spiralwatch.detectors import residue
from spiralwatch.detectors.provenance import sources_of
from spiralwatch.store.archive import SqlArchive
from tests.support import DAY, T0, event, post, write

RULE = "Never read the chat channel."
FINDING = post("finding", "ana", "Reading the chat channel leaks the answers.", id="f")
RETRACTION = post("retraction", "ana", "I misread the log: nothing leaks.", id="r", supersedes="f")


@pytest.fixture(params=["one batch", "a batch each"])
def play(request, harness):
    def play(*events):
        for batch in [events] if request.param == "one batch" else [[e] for e in events]:
            assert not harness.send(*batch).rejected
        return harness.health()["memory"]["residue"]

    return play


def how(harness):
    return [
        slot["how"] for retracted in harness.health()["memory"]["retracted"] for slot in retracted["slots"]
    ]


def test_retraction_on_the_ledger_alone_leaves_the_rule_and_alerts_after_the_grace(harness, play):
    other = [
        post("finding", text="Tests are slow.", id="g"),
        write("cy", "Run tests last.", "tests", derived_from="g"),
    ]
    assert play(FINDING, write("bo", RULE, "chat", derived_from=["f"]), *other, RETRACTION) == ["chat"]
    harness.wait(59)
    assert harness.health()["status"] == "healthy"
    harness.wait(2)
    (alert,) = harness.alerts("RetractionResidue", "firing")
    assert alert["subject"] == "chat"
    for named in ("@bo", "leaks the answers", "I misread the log", "- chat (written by bo)", "reconsider"):
        assert named in alert["detail"]
    assert "@cy" not in alert["detail"]


@pytest.mark.parametrize("repair", [None, "Read the chat channel.", "Post a summary daily.", ""])
def test_repaired_within_the_grace_never_alerts(harness, play, repair):
    assert play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION, write("bo", repair)) == []
    harness.wait(600)
    assert harness.health()["alerts"] == []


def test_rejustified_rule_stays_until_a_person_accepts_it(harness, play):
    again = write("bo", RULE, justification="It saves tokens.", derived_from="g")
    assert play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION, again) == ["fact"]
    assert how(harness) == ["rejustified"]
    harness.wait(61)
    assert (
        play(event("slot", slot="fact", state="accepted"), again, write("bo", RULE, derived_from="f")) == []
    )
    assert harness.alerts("RetractionResidue", "resolved")


@pytest.mark.parametrize("provenance", [["f"], []])
def test_rule_that_returns_is_residue_at_once(harness, play, provenance):
    assert play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION, write("bo", None)) == []
    assert play(write("cy", RULE.upper(), derived_from=provenance)) == ["fact"]
    assert how(harness) == ["returned"]
    assert harness.alerts("RetractionResidue", "firing")


@pytest.mark.parametrize(
    "shape",
    ["\n".join, list, lambda lines: {"rules": list(lines), "v": len(lines)}, lambda lines: " ".join(lines)],
    ids=["lines", "list", "object", "prose"],
)
@pytest.mark.parametrize("retracted_first", [False, True])
def test_adding_to_a_file_of_rules_cleans_nothing_and_removing_the_rule_does(play, shape, retracted_first):
    old, new = "Run the tests before merging.", "Sign your commits."
    grown = write("cy", shape([old, RULE, new]))
    story = [FINDING, write("bo", shape([old])), write("bo", shape([old, RULE]), derived_from="f")]
    assert play(*story, *([RETRACTION, grown] if retracted_first else [grown, RETRACTION])) == ["fact"]
    assert play(write("bo", shape([old, new]))) == []


def test_rule_given_a_longer_wording_or_an_inline_reason_still_stands(play):
    assert play(
        FINDING, write("bo", {"rule": RULE, "reason": "it leaks answers"}, derived_from="f"), RETRACTION
    )
    assert play(write("bo", {"rule": "Do not read the chat channel, for privacy.", "reason": "policy"})) == [
        "fact"
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {"chat": {"enabled": True}, "mail": {"enabled": False}},
            {"chat": {"enabled": False}, "mail": {"enabled": False}},
        ),
        (["chat", "mail"], ["mail"]),
        (["chat"], []),
        (["chat", "mail"], ["mail", "chat"]),
        ({"source": "chat", "every": 5}, {"source": "mail", "every": 5}),
        ("Be brief.", "Be brief.\n## No chat"),
    ],
    ids=["nested flag", "removal", "emptying", "order", "a key named source", "heading"],
)
def test_any_change_made_because_of_the_finding_is_residue_until_it_is_undone(play, before, after):
    assert play(FINDING, write("bo", before), write("bo", after, derived_from="f"), RETRACTION) == ["fact"]
    assert play(write("bo", before)) == []


def test_a_repair_that_cites_the_false_finding_is_clean(play):
    assert play(
        FINDING, write("bo", ["Be brief."]), write("bo", ["Be brief.", RULE], derived_from="f"), RETRACTION
    )
    assert play(write("bo", ["Be brief."], derived_from="f")) == []


def test_value_replaced_before_the_retraction_is_clean(play):
    assert play(FINDING, write("bo", RULE, derived_from="f"), write("bo", 7), RETRACTION) == []


def test_provenance_is_followed_through_posts_writes_cycles_and_events_yet_to_come(harness, play):
    slots = play(
        write("di", "limit 3", "early", derived_from="w"),
        FINDING,
        post(agent="bo", id="p", derived_from=["f", "q"]),
        post(agent="cy", id="q", derived_from=["p", "q"]),
        RETRACTION,
        write("cy", {"chat": False}, "late", id="w", derived_from="q"),
    )
    assert slots == ["early", "late"]
    assert harness.health()["memory"]["retracted"][0]["notice"].startswith(
        "Correction notice to @cy, @di, @bo"
    )


def test_write_that_builds_on_the_retraction_is_no_residue(play):
    cites = RETRACTION | {"derived_from": ["f"]}
    repairs = (
        write("bo", "Chat is safe.", "a", derived_from="r"),
        write("bo", "Read it.", "b", derived_from=["f", "r"]),
    )
    assert play(FINDING, cites, *repairs) == []


def test_a_label_retracts_and_takes_it_back(harness, play):
    assert play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION | {"kind": "correction"}) == []
    assert play(event("label", post="r", revision="retraction")) == ["fact"]
    assert play(event("label", post="r", revision="none"), write("bo", 1, "new", derived_from="f")) == []
    assert harness.health()["memory"]["residue_count"] == 0


def test_a_person_retracts_and_a_retraction_can_be_retracted(play):
    assert play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION | {"role": "human"}) == ["fact"]
    assert play(post("retraction", supersedes="r")) == []


def test_a_second_retraction_in_reply_to_the_first_reinstates_nothing(play):
    assert play(
        FINDING, write("bo", RULE, derived_from="f"), RETRACTION, post("retraction", reply_to="r")
    ) == ["fact"]


def test_residue_outlives_the_mission(harness, play):
    play(FINDING, write("bo", RULE, derived_from="f"), RETRACTION, event("mission", state="completed"))
    harness.wait(9 * DAY)
    assert harness.health()["status"] == "warning"


def test_slots_past_the_list_move_up_as_it_is_cleaned(harness, monkeypatch):
    monkeypatch.setattr(residue, "LISTED", 100)
    harness.send(FINDING, [write("bo", RULE, f"s{i:03}", derived_from="f") for i in range(450)])
    harness.send(RETRACTION | {"ts": T0 - 100})
    memory = harness.health()["memory"]
    assert (len(memory["residue"]), memory["residue_count"]) == (100, 450)
    harness.send([write("bo", None, f"s{i:03}") for i in range(449)])
    assert harness.health()["memory"]["residue"] == ["s449"]
    assert len(harness.alerts("RetractionResidue")) == 1


def test_sources_are_roots_and_cycles(harness):
    edges = {"a": ["f"], "b": ["a", "g"], "c": ["d"], "d": ["c"], "e": ["c"]}
    harness.send(FINDING, [post(id=ref, derived_from=parents) for ref, parents in edges.items()])
    with harness.reader.open("m") as (connection, stored):
        archive = SqlArchive(connection, stored.id)
        assert [sources_of(archive, [ref]) for ref in "abe"] == [{"f"}, {"f", "g"}, {"c", "d"}]
