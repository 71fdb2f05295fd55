"""However the same events are delivered, the summary is the same."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.pipeline import Pipeline, actions
from tests.support import DAY, HOUR, T0, Harness, ScriptedClassifier, event, gate, post, write

KINDS = ("message", "finding", "ruling", "correction", "retraction", "concession", None, None)
TEXTS = (
    "plain",
    "correction",
    "retraction",
    "correction other",
    "concession @bo",
    "retraction concession",
    "unread",
)


def any_events(rng, count):
    """Few names, so that events keep meeting. Times mostly creep, and sometimes jump either way."""

    def ref(chance):
        return rng.randint(index - 12, index + 2) if rng.random() < chance else None

    def agent():
        return rng.choice(("ana", "bo", "cy"))

    makers = {
        lambda: post(
            rng.choice(KINDS), agent(), rng.choice(TEXTS), reply_to=ref(0.2), supersedes=ref(0.2),
            derived_from=ref(0.3), thread=rng.choice((None, "t")), concedes_to=rng.choice([None] * 9 + ["cy"]),
        ): 50,
        lambda: write(agent(), rng.choice(("A", "B", "A. B", None)), rng.choice("xy"), derived_from=ref(0.5)): 20,
        lambda: gate(rng.choice(("opened", "closed")), rng.choice("gh"), blocking=rng.random() < 0.7): 8,
        lambda: event(
            "label", post=ref(1), revision=rng.choice((None, "none", "retraction")),
            concession=rng.choice((None, True, False)), warranted=rng.choice((None, False)),
        ): 10,
        lambda: event("slot", slot="x", state=rng.choice(("accepted", "exempted", "watched", "locked", "unlocked"))): 2,
        lambda: event("mission", state=rng.choice(("started", "started", "completed"))): 1,
        lambda: event("criterion", criterion=rng.randint(1, 4)): 1,
        lambda: event("marker", name="observer"): 1,
    }  # fmt: skip
    ts, events = T0 - 60 * DAY, []
    for index in range(count):
        ts += rng.choices((0, 20, HOUR, -HOUR, 7 * HOUR, 4 * DAY), (30, 160, 6, 2, 1, 0.3))[0]
        (make,) = rng.choices(list(makers), list(makers.values()))
        events.append(make() | {"id": index, "ts": ts})
    return events


def outcome(harness):
    return harness.health(), harness.reader.posts("m", limit=1000), harness.reader.timeline("m")


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 300))
def test_batching_restarting_repeating_and_recomputing_never_change_a_summary(seed, count):
    rng = random.Random(seed)
    events = [post(id="first", ts=T0 - 60 * DAY), *any_events(rng, count)]
    with Harness() as whole, Harness() as pieces:
        receipt = whole.send(events)
        assert not any("failed on" in rejection.error for rejection in receipt.rejected)
        sent = 0
        while sent < len(events):
            size = rng.choice((1, 1, 3, 20))
            pieces.send(events[max(0, sent - rng.choice((0, 0, 5))) : sent + size])
            sent += size
            pieces.pipeline = Pipeline(pieces.database, pieces.settings, ScriptedClassifier(), lambda: T0)
            pieces.wait(0)
        assert outcome(pieces) == outcome(whole)
        actions.recompute(pieces.pipeline, "m")
        assert outcome(pieces) == outcome(whole)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_counts_agree_with_the_posts_and_each_episode_pages_in_turn(seed):
    with Harness(webhook_severity="warning") as harness:
        harness.now = T0 - 60 * DAY
        for one in any_events(random.Random(seed), 150):
            harness.wait(max(0, one["ts"] - harness.now))
            harness.send(one)
        harness.wait(5)
        health, posts, _timeline = outcome(harness)
        figures, revisions = health["corrections"], [post for post in posts.posts if post.revision != "none"]
        assert figures["corrections"] + figures["retractions"] == len(revisions)
        assert figures["self_caught"] + figures["triggered"] + figures["of_teammates"] == len(revisions)
        assert sum(agent["revisions"] for agent in health["agents"]) == len(revisions)
        assert health["concessions"]["count"] == sum(post.concession for post in posts.posts)
        assert health["memory"]["residue_count"] == len(health["memory"]["residue"])
        told = {}
        for page in harness.pages():
            assert page["state"] != told.get(page["id"], "resolved")
            told[page["id"]] = page["state"]
        firing = {alert["id"] for alert in health["alerts"] if alert["state"] == "firing"}
        assert {alert_id for alert_id, state in told.items() if state == "firing"} == firing
