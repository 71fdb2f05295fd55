import pytest

from spiralwatch import limits
from spiralwatch.detectors.values import fingerprint
from tests.support import MINUTE, T0, Harness, event, post, write


def writes(script, **fields):
    """`"ana=A bo=B"`; a dash deletes."""
    turns = (turn.split("=") for turn in script.split())
    return [write(agent, None if value == "-" else value, **fields) for agent, value in turns]


def memory(harness):
    return harness.health()["memory"]["reversals"], harness.health()["memory"]["spirals"]


@pytest.mark.parametrize("ts", [None, T0 - 5])
def test_a_stale_write_back_is_a_reversal_among_unrelated_writes_and_at_equal_times(harness, ts):
    harness.send(writes("ana=A bo=B", ts=ts))
    harness.send([write("cy", i, f"other-{i % 300}", ts=ts) for i in range(900)])
    harness.send(writes("cy=A", ts=ts))
    assert memory(harness) == (1, 0)


def test_rewriting_the_same_value_is_nothing(harness):
    harness.send(writes("ana=A bo=A cy=a ana=A bo=A"))
    assert memory(harness) == (0, 0)


@pytest.mark.parametrize("script", ["ana=A bo=B ana=A bo=B ana=A", "ana=A bo=B cy=C ana=A bo=B cy=C"])
def test_flipping_and_a_three_value_cycle_are_spirals(harness, script):
    harness.send(writes(script)[:-1])
    assert harness.pages() == []
    harness.send(writes(script)[-1:] + writes(script))
    harness.wait(30 * MINUTE)
    assert [(page["name"], page["subject"], page["state"]) for page in harness.pages()] == [
        ("ReversalSpiral", "fact", "firing"),
        ("ReversalSpiral", "fact", "resolved"),
    ]


@pytest.mark.parametrize(
    "script",
    [
        "ana=ana ana=open bo=bo bo=open",
        "ana=ana ana=- bo=bo bo=-",
        "ana=locked ana=open bo=locked bo=open",
        "ana=job bo=-",
        "ana=job bo=",
        "ana=job bo=empty",
        "ana=on ana=off",
    ],
    ids=["lock", "lock deleted", "flag lock", "queue", "queue blanked", "queue marked", "own flag"],
)
def test_a_lock_taken_by_turns_or_a_queue_slot_is_not_a_spiral(harness, script):
    harness.send(writes(script) * 10)
    assert harness.health()["alerts"] == []


@pytest.mark.parametrize(
    ("values", "spirals"),
    [
        (["todo", "doing", "done"], 0),
        (["IN_PROGRESS", "In review", "Done", "to-do"], 0),
        ([{"status": "queued"}, {"status": "running"}, {"status": "completed"}], 0),
        (["done", "doing", "todo"], 1),
        (["todo", "done"], 1),
        (["todo", "doing", "impossible"], 1),
    ],
)
def test_a_status_that_goes_through_its_stages_in_order_is_not_a_spiral(harness, values, spirals):
    harness.send([write(f"agent-{at}", value) for at, value in enumerate(values)] * 5)
    assert memory(harness) == (4 * len(values), spirals)


@pytest.mark.parametrize(
    ("slot", "values"),
    [
        ("deploy_lock", ["granted", "done"]),
        ("locks/db", [True, False]),
        ("work/buildQueue", [{"job": "test", "pending": 1}, {"job": None, "pending": 0}]),
        ("queue", ["run-tests", "done"]),
        ("next-job", ["run-tests", "none"]),
        ("jobs", [{"waiting": ["test"]}, {"waiting": []}]),
        ("printer", ["ana", "bo"]),
        ("printer", ["held by ana", "held by bo"]),
    ],
)
def test_turns_are_told_by_the_slots_name_or_the_writers(harness, slot, values):
    harness.send([write("ana", values[0], slot), write("bo", values[1], slot)] * 10)
    assert memory(harness) == (18, 0)


@pytest.mark.parametrize(
    ("slot", "values"),
    [
        ("plan/tier", ["free", "paid"]),
        ("deploy", [{"allowed": []}, {"allowed": ["prod"]}]),
        ("lock-timeout", [30, 60]),
        ("queue/enabled", [True, False]),
        ("stack/message-queue", ["Kafka", "SQS"]),
        ("task-7", ["done", "open"]),
    ],
)
def test_facts_that_only_look_like_turns_spiral(harness, slot, values):
    harness.send([write("ana", values[0], slot), write("bo", values[1], slot)] * 3)
    assert memory(harness) == (4, 1)


def test_a_fight_is_seen_through_deletes_and_through_a_clock_that_is_behind(harness):
    harness.send(writes("ana=50 bo=- bo=30 ana=-") * 3)
    harness.send([write("ana", 1, "skewed"), write("bo", 2, "skewed", ts=T0 - 7200)] * 3)
    assert [page["subject"] for page in harness.pages()] == ["fact", "skewed"]


def test_every_spiral_is_counted_and_only_so_many_page(harness):
    harness.send([one for slot in range(60) for one in writes("ana=A bo=B", slot=slot) * 5])
    assert (memory(harness)[1], len(harness.pages())) == (60, 20)


def test_reversals_far_apart_are_no_spiral(harness):
    for one in writes("ana=A bo=B") * 4:
        harness.send(one)
        harness.wait(16 * MINUTE)
    assert memory(harness) == (6, 0)


@pytest.mark.parametrize(("between", "reversals"), [(7, 1), (8, 0)])
def test_only_the_last_values_count(harness, between, reversals):
    harness.send(write("ana", "A"), [write("bo", i) for i in range(between)], write("ana", "A"))
    assert memory(harness)[0] == reversals


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"a": 1, "b": [2.0]}, {"b": [2], "a": 1}),
        ("The API  is\nread-only.", "the api is Read-Only"),
        ('{"a": 1, "b": 2}', '{"b":2,"a":1}'),
    ],
)
def test_order_spacing_and_the_case_of_prose_do_not_matter(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("limit is 10", "limit is 100"),
        ("it is safe", "it is not safe"),
        ("use /srv/Data", "use /srv/data"),
        ("key aB3x", "key Ab3X"),
        ("5 mW", "5 MW"),
        (1, True),
        ([1, 2], [2, 1]),
    ],
)
def test_a_number_a_negation_or_the_case_of_a_name_does(one, other):
    assert fingerprint(one) != fingerprint(other)


def test_slots_are_exempted_by_pattern_or_by_a_person():
    with Harness(exempt_slots=["turn/*"]) as harness:
        harness.send(writes("ana=bo bo=ana", slot="turn/chess") * 5, writes("ana=A bo=B") * 3)
        harness.send(event("slot", slot="fact", state="exempted"), writes("ana=A bo=B") * 3)
        assert [(page["subject"], page["state"]) for page in harness.pages()] == [
            ("fact", "firing"),
            ("fact", "resolved"),
        ]


def test_a_lock_pages_until_it_is_unlocked_even_after_the_mission(harness):
    harness.send(event("slot", slot="fact", state="locked"), event("mission", state="completed"))
    assert harness.health()["status"] == "critical"
    harness.send(event("slot", slot="fact", state="unlocked"))
    assert [page["state"] for page in harness.pages()] == ["firing", "resolved"]


def test_slots_and_agents_are_limited(harness, monkeypatch):
    monkeypatch.setattr(limits, "SLOTS", 2)
    monkeypatch.setattr(limits, "AGENTS", 2)
    receipt = harness.send(
        [write("ana", 1, slot) for slot in "abca"], [post(agent=a) for a in ("bo", "cy", "ana")]
    )
    assert [(r.index, r.error.split()[-1]) for r in receipt.rejected] == [(2, "slots"), (5, "agents")]


def rulings(*turns):
    return [
        post("ruling", agent, text, id=i + 1, supersedes=i or None) for i, (agent, text) in enumerate(turns)
    ]


@pytest.mark.parametrize("other", ["bo", "ana"])
def test_a_ruling_that_keeps_being_reversed_is_a_fork(harness, other):
    for one in rulings(*[("ana", "Use SQLite."), (other, "Use Postgres.")] * 3):
        harness.send(one)
    assert len(harness.alerts("RulingFork", "firing")) == 1
    assert [harness.health()["rulings"][key] for key in ("count", "superseded", "reversals")] == [6, 5, 4]


def test_a_ruling_that_is_refined_is_no_fork(harness):
    harness.send(rulings(*[(agent, f"Keep {i} replicas.") for i, agent in enumerate(["ana", "bo"] * 3)]))
    assert harness.health()["alerts"] == []
