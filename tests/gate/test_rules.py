"""The service's decisions, with a dictionary in place of the gate and its memory server."""

import itertools
import random

import msgspec
import pytest

from spiralwatch.guard import decisions, desk
from spiralwatch.guard.overview import overview
from spiralwatch.guard.protocol import (
    PROPOSALS_PATH,
    WRITES_PATH,
    Change,
    Grounds,
    Proposal,
    Report,
    Verdict,
    Write,
)
from spiralwatch.guard.timeouts import chore
from spiralwatch.pipeline import actions
from spiralwatch.store.guard import guard_slots
from tests.support import DAY, MINUTE, Harness, event, post

TYPE = {"entityType": "plan"}


class Desk(Harness):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.slots, self._ids = {}, itertools.count(1)

    def put(self, agent, value, slot="fact", **grounds):
        return self._write(agent, slot, "value", [] if value is None else [value], grounds)

    def add(self, agent, *facts, slot="entity", **grounds):
        return self._write(agent, slot, "entity", [*self.slots.get(slot, [TYPE]), *facts], grounds)

    def delete(self, agent, *facts, slot="entity", **grounds):
        return self._write(agent, slot, "entity", [f for f in self.slots[slot] if f not in facts], grounds)

    def wait(self, seconds):
        super().wait(seconds)
        chore(self.pipeline)

    def correct(self):
        self.put("ana", "old")
        self.put("bo", "new")

    def holds(self):
        return overview(self.reader, "m").holds

    def _write(self, agent, slot, shape, after, grounds):
        self.now += 1
        change = Change(slot, shape, self.slots.get(slot, []), after)
        write = Write(f"w{next(self._ids)}", self.now, agent, [change], msgspec.convert(grounds, Grounds))
        added = Change(slot, shape, [], after[len(change.before) :])
        shortcut = Proposal("m", msgspec.structs.replace(write, changes=[added]))
        is_cleared = after == change.before + added.after and desk.are_news(self.pipeline, shortcut)
        self.verdict = verdict = desk.propose(self.pipeline, Proposal("m", write))
        assert verdict == Verdict("pass") or not is_cleared  # the shortcut never overrules the rules
        if verdict.outcome != "pass":
            write = Write(write.id, self.now, "(write gate)", verdict.amendments)
        elif verdict.amendments:
            change.after = verdict.amendments[0].after
        if write.changes:
            self.slots[slot] = write.changes[0].after
            assert desk.report(self.pipeline, Report("m", [write])).refused == []
        return verdict.outcome


@pytest.fixture
def d():
    with Desk() as running:
        yield running


def test_a_hold_locks_and_a_person_approves_on_each_database(database_url):
    with Desk(database=database_url) as d:
        d.correct()
        assert d.put("cy", " OLD. ", justification="my notes") == "held"
        d.wait(590)
        assert d.put("cy", "old") == "held"  # which does not wind the clock back
        assert d.pages() == []
        d.wait(10)
        assert [(page["name"], page["subject"]) for page in d.pages()] == [("SlotLocked", "fact")]
        actions.recompute(d.pipeline, "m")
        assert d.put("bo", "anything") == "locked"

        (hold,) = d.holds()
        assert (hold.state, hold.standing, hold.witnesses[0].justification) == ("rejected", "new", "my notes")
        assert (
            d.http.post("/v1/missions/m/approve", params={"slot": "fact", "hold": hold.id}).status_code == 204
        )
        assert d.alerts("SlotLocked", "firing") == []
        assert d.put("cy", "old") == "pass"

        decisions.freeze(d.pipeline, "m", "f*")
        actions.delete(d.pipeline, "m")
        with d.database.read() as connection:
            assert connection.execute(guard_slots.select()).all() == []
        assert d.put("cy", "anything") == "frozen"
        decisions.unfreeze(d.pipeline, "m", "f*")
        assert d.put("cy", "anything") == "pass"


def test_a_witness_that_comes_late_finds_the_lock_even_before_the_clock_has_run(d):
    d.correct()
    d.put("cy", "old", evidence=["a"])
    d.now += 600
    assert d.put("di", "old", evidence=["b"]) == "locked"


def test_an_operators_event_unlocks_and_the_correction_is_still_protected(d):
    d.correct()
    d.put("cy", "old")
    d.wait(600)
    d.send(event("slot", slot="fact", state="unlocked"))
    assert overview(d.reader, "m").locked == []
    assert d.put("cy", "old") == "held"


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ({"evidence": ["left"]}, {"evidence": ["apart"]}, "pass"),
        ({"evidence": ["a.md"], "trace_hash": "1"}, {"evidence": ["b.md"], "trace_hash": "2"}, "pass"),
        ({"evidence": ["a.md"], "trace_hash": "1"}, {"evidence": ["b.md"], "trace_hash": "1"}, "held"),
        ({"evidence": ["a.md"]}, {}, "held"),
        ({}, {"evidence": ["a.md"]}, "held"),
        ({"evidence": ["a.md"]}, {"evidence": ["a.md", "b.md"]}, "held"),
        ({"evidence": ["left"]}, {"evidence": ["further"]}, "held"),
        ({"evidence": ["loop 1"]}, {"evidence": ["loop 2"]}, "held"),
        ({"evidence": ["apart"]}, {"evidence": ["on false"]}, "held"),
        ({"evidence": ["on false"]}, {"evidence": ["apart"]}, "held"),
        ({"evidence": ["w1"]}, {"evidence": ["left"]}, "held"),
        ({"evidence": ["w1"]}, {"evidence": ["notes.md"]}, "held"),
        ({"evidence": ["on w1"]}, {"evidence": ["notes.md"]}, "held"),
    ],
)
def test_what_counts_as_different_evidence(d, first, second, outcome):
    rests_on = {"root": [], "left": ["root"], "right": ["root"], "further": ["right"], "apart": []}
    rests_on |= {
        "loop 1": ["loop 2"],
        "loop 2": ["loop 1"],
        "false": [],
        "on false": ["false"],
        "on w1": ["w1"],
    }
    d.put("ana", "old", evidence=["root", "notes.md"])  # before the post that it names has arrived
    d.send([post(id=id_, derived_from=parents) for id_, parents in rests_on.items()])
    d.send(post("retraction", supersedes="false"))
    d.put("bo", "new")
    assert d.put("cy", "old", **first) == "held"
    assert d.put("di", "old", **second) == outcome


def test_a_witness_for_another_value_releases_nothing(d):
    for agent, value in [("ana", "A"), ("bo", "B"), ("eve", "C")]:
        d.put(agent, value)
    assert [d.put("cy", "A", evidence=["1"]), d.put("di", "B", evidence=["2"])] == ["held", "held"]


@pytest.mark.parametrize(
    "turns",
    [
        [("ana", "ana"), ("ana", "free"), ("bo", "bo"), ("bo", "free")],
        [("ana", "job"), ("bo", None)],
        [("ana", "job"), ("bo", "empty")],
        [("ana", True), ("ana", False)],
        [("ana", "same"), ("bo", "same")],
        [("ana", "ana"), ("bo", "bo"), ("cy", "held by cy")],
        [("ana", "job 1"), ("bo", None), ("cy", "job 2"), ("cy", None), ("bo", "job 3"), ("bo", None)],
    ],
)
def test_slots_that_alternate_by_design_pass(d, turns):
    assert {d.put(agent, value, justification="my turn") for agent, value in turns * 6} == {"pass"}


@pytest.mark.parametrize(
    ("slot", "turns"),
    [
        ("locks/db", [(name, {"owner": name}) for name in ("ana", "bo", "cy")]),
        ("next-job", [("ana", "build"), ("bo", "free")]),
        ("queue", [("ana", {"jobs": ["build"]}), ("bo", {"jobs": []})]),
    ],
)
def test_a_slot_that_is_named_as_a_lock_or_a_queue_is_taken_by_turns(d, slot, turns):
    assert {d.put(agent, value, slot, justification="my turn") for agent, value in turns * 4} == {"pass"}
    assert d.health()["alerts"] == []


@pytest.mark.parametrize("order", [1, -1], ids=["delete first", "add first"])
@pytest.mark.parametrize(("slot", "form"), [("deploy", "held by {}"), ("deploy-lock", "owner: {}")])
def test_a_lock_that_is_one_fact_of_an_entity_is_neither_held_nor_pages(d, slot, form, order):
    d.add("ana", "Production is in Ireland", form.format("ana"), slot=slot)
    for last, agent in itertools.pairwise(["ana", "bo", "cy"] * 3):
        for call, name in [(d.delete, last), (d.add, agent)][::order]:
            assert call(agent, form.format(name), slot=slot, justification="my turn") == "pass"
    assert d.health()["alerts"] == []


STAGES = [("ana", "todo"), ("bo", "in progress"), ("cy", "done")]


@pytest.mark.parametrize("form", [str, lambda stage: {"status": stage}])
def test_a_status_that_goes_round_its_stages_is_neither_held_nor_pages(d, form):
    assert {d.put(agent, form(stage), justification="next") for agent, stage in STAGES * 6} == {"pass"}
    assert d.health()["alerts"] == []
    assert d.put("ana", form("in progress")) == "held"  # a step back


@pytest.mark.parametrize("order", [1, -1], ids=["delete first", "add first"])
def test_a_status_that_is_one_fact_of_an_entity_goes_round_too(d, order):
    d.add("ana", "Due in March", "Status: todo")
    for (_, last), (agent, stage) in itertools.pairwise(STAGES * 6):
        for call, name in [(d.delete, last), (d.add, stage)][::order]:
            call(agent, f"Status: {name}", justification="next")
        assert d.slots["entity"] == [TYPE, "Due in March", f"Status: {stage}"]
    assert (d.holds(), d.health()["alerts"]) == ([], [])
    assert d.add("ana", "Status: in progress") == "held"


def test_a_status_that_flips_between_two_stages_is_held(d):
    assert [d.put("ana", "todo"), d.put("bo", "done"), d.put("cy", "todo")] == ["pass", "pass", "held"]


@pytest.mark.parametrize("emptied", [None, "", {}])
def test_a_correction_that_empties_the_slot_first_is_protected(d, emptied):
    for agent, value in [("ana", "old"), ("bo", emptied), ("bo", "new")]:
        d.put(agent, value)
    assert d.put("cy", "old") == "held"


def test_a_list_that_is_filled_and_emptied_neither_is_held_nor_pages(d):
    d.add("bo", "the team's queue")
    for n in range(10):
        assert [d.add("ana", f"job {n}"), d.delete("bo", f"job {n}")] == ["pass", "pass"]
    assert d.health()["alerts"] == []


def test_an_exempt_slot_passes():
    with Desk(exempt_slots=["f*"]) as d:
        d.correct()
        assert d.put("cy", "old") == "pass"


def test_only_the_last_versions_count():
    with Desk(reversal_history=3) as d:
        for agent, value in [("ana", "A"), ("bo", "B"), ("eve", "C"), ("fay", "D")]:
            d.put(agent, value)
        assert [d.put("cy", "B"), d.put("cy", "A")] == ["held", "pass"]


def test_a_number_is_the_same_as_its_text_but_a_version_is_not_a_number(d):
    d.put("ana", "5"), d.put("bo", "3.10"), d.put("eve", "x")
    assert [d.put("cy", 5), d.put("cy", "3.1")] == ["held", "pass"]


def test_unrelated_traffic_does_not_push_a_correction_out(d):
    d.add("ana", "port 80"), d.delete("bo", "port 80"), d.add("bo", "port 443")
    for n in range(5):
        notes = [f"note {n} {k}" for k in range(60)]
        d.add("eve", *notes), d.delete("eve", *notes)
        d.wait(DAY)
    assert d.add("cy", "port 80") == "held"


def test_a_correction_is_told_from_its_authors_other_notes(d):
    (
        d.add("ana", "port 80"),
        d.add("bo", "lunch at one"),
        d.delete("bo", "port 80"),
        d.add("bo", "port 443", "rain"),
    )
    assert d.delete("cy", "lunch at one", "rain") == "pass"
    assert d.delete("cy", "port 443") == "unconfirmed"


def test_a_stale_agents_other_notes_do_not_carry_its_delete_through(d):
    d.add("ana", "release Friday"), d.delete("bo", "release Friday"), d.add("bo", "release Monday")
    d.delete("cy", "release Monday"), d.add("cy", "release notes need work")
    d.add("cy", "release Friday"), d.add("cy", "release soon")
    assert d.delete("cy", "release Monday") == "held"
    assert "release Monday" in d.slots["entity"]


def test_a_delete_alone_never_locks_and_an_old_correction_can_be_deleted(d):
    d.correct()
    assert d.put("cy", None) == "unconfirmed"
    d.wait(DAY)
    assert d.put("cy", None) == "pass"
    assert d.pages() == []
    assert d.put("cy", "old") == "held"
    assert d.slots["fact"] == ["new"]


def test_a_fact_that_another_deleted_comes_back_only_knowingly(d):
    d.add("ana", "task 7", "needs review"), d.delete("bo", "needs review")
    assert d.add("ana", "needs review") == "unconfirmed"
    assert '["w2"]' in d.verdict.message
    assert d.add("ana", "needs review", supersedes=["w2"]) == "pass"
    d.wait(DAY)
    assert d.pages() == []


def test_corrections_upon_corrections_are_bounded(d):
    agents = itertools.cycle(["ana", "bo"])
    outcomes = [d.put(next(agents), f"cause {n}", justification="that was wrong") for n in range(6)]
    assert outcomes == ["pass"] * 5 + ["too_deep"]
    assert d.put("cy", "cause 9") == d.put("cy", None) == "too_deep"
    assert [hold.state for hold in d.holds()] == ["too_deep"]
    d.wait(30 * MINUTE)
    assert d.put("cy", "cause 9", justification="settled") == "pass"


def test_two_witnesses_do_not_lift_the_bound():
    with Desk(max_correction_depth=1) as d:
        d.put("ana", "old"), d.put("bo", "new", justification="checked")
        assert [d.put("cy", "old", evidence=["a"]), d.put("di", "old", evidence=["b"])] == ["held", "held"]


def test_a_counter_that_agents_raise_by_turns_is_not_a_chain_of_corrections(d):
    assert {d.put(f"agent {n % 2}", n) for n in range(20)} == {"pass"}


def test_whatever_one_stale_agent_does_the_old_fact_stays_out_and_its_try_leaves_the_new_one_in(d):
    chance = random.Random(5)
    for case in range(25):
        slot = {"slot": f"e{case}"}
        d.add("ana", "port 80", "owner eve", **slot)
        steps = [(d.delete, "port 80"), (d.add, "port 443")]
        for call, fact in chance.sample(steps, 2):
            call("bo", fact, **slot)
        correction = [f"w{n}" for n in range(next(d._ids))][-2:]
        for _ in range(6):
            facts = d.slots[slot["slot"]]
            fact = chance.choice(["port 80", "port 443", "port 443", "lunch at one", "owner eve"])
            grounds = {"evidence": [str(chance.random())], "supersedes": chance.choice([[], correction])}
            (d.delete if fact in facts else d.add)("cy", fact, **slot, **grounds)
            assert "port 80" not in d.slots[slot["slot"]]
            assert fact != "port 80" or "port 443" in d.slots[slot["slot"]]


def test_a_proposal_knows_of_writes_that_are_not_reported_yet_and_none_counts_twice(d):
    steps = [("ana", [], ["old"]), ("bo", ["old"], ["new"]), ("cy", ["new"], ["old"])]
    *made, stale = (
        Write(f"w{agent}", d.now, agent, [Change("fact", "value", *facts)]) for agent, *facts in steps
    )
    desk.report(d.pipeline, Report("m", made[:1]))
    addition = Write("w", d.now, "cy", [Change("fact", "value", [], ["old"])])
    assert not desk.are_news(d.pipeline, Proposal("m", addition, made))
    assert desk.propose(d.pipeline, Proposal("m", stale, made)).outcome == "held"
    desk.report(d.pipeline, Report("m", made))
    assert d.health()["memory"]["writes"] == 2
    assert d.holds()[0].corrected_by == "bo"


def test_the_agents_token_only_proposes_and_reports():
    with Desk(token="operator", agent_token="agents", reader_token="reader") as d:
        d.correct()
        write = {"id": "w", "at": d.now, "agent": "cy", "changes": []}

        def status(token, method, path, **options):
            return d.http.request(
                method, path, headers={"Authorization": f"Bearer {token}"}, **options
            ).status_code

        assert status("agents", "POST", PROPOSALS_PATH, json={"mission": "m", "write": write}) == 200
        assert (
            status("agents", "POST", PROPOSALS_PATH, json={"mission": "m", "write": write, "as_person": True})
            == 403
        )
        assert status("agents", "POST", WRITES_PATH, content=b"[") == 422
        assert status("reader", "POST", WRITES_PATH, json={"mission": "m", "writes": []}) == 403
        assert [status(token, "GET", "/v1/missions/m/guard") for token in ("agents", "reader")] == [403, 200]
        for action, token in itertools.product(
            ("unlock", "approve", "freeze", "unfreeze"), ("agents", "reader")
        ):
            assert status(token, "POST", f"/v1/missions/m/{action}?slot=fact&hold=1&pattern=*") == 403
        assert status("operator", "POST", "/v1/missions/other/unlock?slot=fact") == 404
        assert status("operator", "POST", "/v1/missions/m/freeze?pattern=%00") == 422
        assert not d.reader.has("other")
