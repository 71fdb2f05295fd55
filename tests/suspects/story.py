"""One false finding, and what the tests ask about it."""

from tests.support import post

CLAIM = "The staging database rejects connections from the CI runners."
FINDING = post("finding", "ana", CLAIM, id="f")
RETRACTION = post("retraction", "ana", "I had a typo in the password.", id="r", supersedes="f")


def suspects(harness, *events):
    if events:
        assert not harness.send(*events).rejected
    return harness.reader.suspects("m")


def slots(harness, *events):
    return sorted(write.slot for one in suspects(harness, *events).residue for write in one.writes)


def again(harness, *events):
    return [(one.again.id, one.by) for one in suspects(harness, *events).resurfaced]
