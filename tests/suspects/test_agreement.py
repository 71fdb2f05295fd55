from tests.support import post, write
from tests.suspects.story import CLAIM, FINDING, RETRACTION, suspects


def says(agent, *sources, text=CLAIM):
    return post("finding", agent, text, id=agent, derived_from=sources)


def shared(harness, *events):
    return [(one.source, one.agents, one.retracted) for one in suspects(harness, *events).shared_sources]


def test_agreement_that_goes_back_to_one_post_says_whether_it_is_retracted(harness):
    story = FINDING, says("bo", "f"), write("cy", f"Confirmed: {CLAIM}", derived_from="bo")
    assert shared(harness, *story) == [("f", ["bo", "cy"], False)]
    assert shared(harness, RETRACTION) == [("f", ["bo", "cy"], True)]


def test_the_source_need_not_be_an_event(harness):
    (found,) = suspects(harness, says("bo", "ci-log-7"), says("cy", "ci-log-7")).shared_sources
    assert (found.source, found.origin) == ("ci-log-7", None)


def test_one_witness_with_a_source_of_its_own_makes_it_real_agreement(harness):
    assert shared(harness, FINDING, says("bo", "f"), says("cy", "f"), says("di", "own-test")) == []


def test_one_agent_twice_different_claims_and_a_denial_are_no_agreement(harness):
    others = (
        says("cy", "f", text="The CI runners need more memory."),
        says("di", "f", text=CLAIM.replace("rejects", "never rejects")),
        says("ed", "f", text=f"{CLAIM} That is wrong."),
    )
    assert shared(harness, FINDING, says("bo", "f"), write("bo", CLAIM, derived_from="f"), *others) == []


def test_rewriting_a_shared_file_is_no_agreement(harness):
    writes = write("bo", [CLAIM], derived_from="f"), write("cy", [CLAIM, "Sign commits."], derived_from="f")
    assert shared(harness, FINDING, *writes) == []
