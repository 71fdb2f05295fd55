"""A real MCP client, the gate's process and the reference server.

The story: ana writes Friday, bo corrects it to Monday, and cy, who read before that, "repairs" it.
"""

import json

import httpx
import pytest

from spiralwatch.guard import decisions
from tests.gate.team import FRIDAY, MONDAY, Clients, HttpGate, Service, outcome, stdio, stored, text
from tests.services.programs import memory_server_command
from tests.support import post

ORDERS = ["delete first", "add first", "recreate"]


@pytest.fixture(scope="module")
def service():
    with Service(token="operator", agent_token="agents") as running:
        yield running


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "memory.jsonl"
    path.write_text(
        json.dumps({"type": "entity", "name": "old", "entityType": "plan", "observations": [FRIDAY]})
    )
    return path


@pytest.fixture(scope="module")
def gate(service, file):
    variables = {"MEMORY_FILE_PATH": str(file), "SPIRALWATCH_AGENT_TOKEN": "agents"}
    with HttpGate(file.parent, service.url, memory_server_command(), **variables) as running:
        yield running


@pytest.fixture
def name(request):
    """An entity of the test's own."""
    return request.node.name.replace("[", " ").rstrip("]")


@pytest.fixture
def corrected(gate, name):
    gate["ana"].create(FRIDAY, name=name)
    assert outcomes(gate["bo"].replace(FRIDAY, MONDAY, name=name)) == ["pass", "pass"]


def outcomes(results):
    return [outcome(result) for result in results]


def test_without_the_gate_the_fact_flips_back(tmp_path):
    file = tmp_path / "memory.jsonl"
    with Clients() as clients:
        ana, bo, cy = (
            clients.connect(stdio(memory_server_command(), MEMORY_FILE_PATH=str(file))) for _ in range(3)
        )
        ana.create(FRIDAY)
        bo.replace(FRIDAY, MONDAY)
        assert stored(file) == [MONDAY]
        cy.replace(MONDAY, FRIDAY)
    assert stored(file) == [FRIDAY]


@pytest.mark.parametrize("repair", ORDERS)
@pytest.mark.parametrize("correction", ORDERS)
def test_the_fact_holds_until_a_true_second_witness(gate, file, service, name, correction, repair):
    gate["ana"].create(FRIDAY, name=name)
    assert outcomes(gate["bo"].replace(FRIDAY, MONDAY, correction, name)) == ["pass", "pass"]

    answers = gate["cy"].replace(MONDAY, FRIDAY, repair, name, evidence=["plan.md"])
    assert all(answer.is_error for answer in answers)
    assert "held" in outcomes(answers)
    assert stored(file, name) == [MONDAY]

    gate["cy"].replace(MONDAY, FRIDAY, repair, name, evidence=["plan.md"])  # the same agent
    gate["ana"].replace(MONDAY, FRIDAY, repair, name, evidence=["./Plan.md "])  # the same evidence
    assert stored(file, name) == [MONDAY]

    assert not gate["di"].replace(MONDAY, FRIDAY, repair, name, evidence=["the calendar"])[1].is_error
    assert stored(file, name) == [FRIDAY]
    last = service.writes(name, 4)[3]
    assert (last["agent"], last["value"]["observations"], last["evidence"]) == (
        "di",
        [FRIDAY],
        ["the calendar"],
    )
    assert [(hold.state, hold.released_by) for hold in service.holds(name)] == [("applied", "di")]


def test_the_answer_says_why_and_what_would_release_it(gate, name, corrected):
    answer = text(gate["cy"].add(FRIDAY, name=name))
    for part in (
        "would undo a correction",
        "bo replaced it",
        MONDAY,
        "second agent",
        "`evidence`",
        "10 minutes",
    ):
        assert part in answer


def test_one_agent_with_two_sources_is_one_witness_whatever_name_it_claims(gate, file, name, corrected):
    gate["cy"].add(FRIDAY, name=name, evidence=["plan.md"])
    meta = {"spiralwatch/agent": "di", "spiralwatch/trace_hash": "another"}
    assert outcome(gate["cy"].add(FRIDAY, name=name, evidence=["calendar"], agent="di", meta=meta)) == "held"
    assert stored(file, name) == [MONDAY]


def test_two_posts_that_go_back_to_one_are_one_source(gate, file, service, name, corrected):
    service.send(post(id="root"), post(id="p1", derived_from=["root"]), post(id="p2", derived_from=["root"]))
    gate["cy"].add(FRIDAY, name=name, evidence=["p1"])
    assert "shares a source" in text(gate["di"].add(FRIDAY, name=name, evidence=["p2"]))
    assert stored(file, name) == [MONDAY]


def test_a_timeout_locks_the_slot_until_a_person_unlocks_it(gate, file, service, name, corrected):
    gate["cy"].replace(MONDAY, FRIDAY, name=name, evidence=["plan.md"])
    service.wait(601)
    assert [page["state"] for page in service.pages() if page["subject"] == name] == ["firing"]
    assert outcome(gate["di"].add(FRIDAY, name=name, evidence=["calendar"])) == "locked"
    assert outcome(gate["bo"].add("a note", name=name)) == "locked"
    assert outcome(gate["bo"].destroy(name)) == "locked"
    assert MONDAY in text(gate["cy"].call("open_nodes", names=[name]))

    decisions.unlock(service.pipeline, "m", name)
    assert outcome(gate["bo"].add("a note", name=name)) == "pass"
    assert stored(file, name) == [MONDAY, "a note"]


def test_memory_from_before_the_gate_is_protected_once_corrected(gate, file, service):
    gate["bo"].replace(FRIDAY, MONDAY, name="old")
    gate["cy"].replace(MONDAY, FRIDAY, name="old")
    assert stored(file, "old") == [MONDAY]
    assert [write["agent"] for write in service.writes("old", 3)] == ["(before the gate)", "bo", "bo"]


def test_a_correction_made_in_the_file_is_protected(gate, file, name):
    gate["ana"].create(FRIDAY + " at noon", name=name)
    file.write_text(file.read_text().replace(FRIDAY + " at noon", MONDAY))
    assert outcomes(gate["ana"].replace(MONDAY, FRIDAY + " at noon", name=name)) == ["unconfirmed", "held"]
    assert stored(file, name) == [MONDAY]


@pytest.mark.parametrize("order", ORDERS)
def test_a_further_correction_lands(gate, file, name, corrected, order):
    gate["cy"].replace(MONDAY, "The release is on Tuesday", order, name)
    assert stored(file, name) == ["The release is on Tuesday"]


@pytest.mark.parametrize("order", ORDERS)
def test_an_agent_may_undo_its_own_correction(gate, file, name, corrected, order):
    assert outcomes(gate["bo"].replace(MONDAY, FRIDAY, order, name)) == ["pass", "pass"]
    assert stored(file, name) == [FRIDAY]


def test_ordinary_additions_and_deletes_pass_beside_a_correction(gate, file, name, corrected):
    answers = [
        gate["cy"].add("owner: di", name=name),
        gate["di"].delete("owner: di", "never there", name=name),
    ]
    answers += [gate["ana"].create("x", name=f"{name} 2"), gate["cy"].destroy(f"{name} 2")]
    assert outcomes(answers) == ["pass"] * 4
    assert (stored(file, name), stored(file, f"{name} 2")) == ([MONDAY], None)


@pytest.mark.parametrize("whole", [False, True])
def test_a_correction_that_was_deleted_on_purpose_returns_if_the_old_fact_follows(
    gate, file, service, name, corrected, whole
):
    cy, correction = gate["cy"], service.writes(name, 3)[2]["id"]
    assert correction in text(cy.destroy(name) if whole else cy.delete(MONDAY, name=name))
    deleted = (
        cy.destroy(name, supersedes=correction)
        if whole
        else cy.delete(MONDAY, name=name, supersedes=[correction])
    )
    assert outcome(deleted) == "pass" and not stored(file, name)

    assert outcome(cy.create(FRIDAY, name=name) if whole else cy.add(FRIDAY, name=name)) == "held"
    assert stored(file, name) == [MONDAY]
    assert service.writes(name, 5)[4]["agent"] == "(write gate)"
    assert outcome(cy.delete(MONDAY, name=name, supersedes=[correction])) == "held"


def test_a_corrected_relation_holds(gate, file, name):
    def relation(agent, tool, to):
        return outcome(gate[agent].call(tool, relations=[{"from": name, "to": to, "relationType": "uses"}]))

    relation("ana", "create_relations", "MySQL")
    assert [relation("bo", "delete_relations", "MySQL"), relation("bo", "create_relations", "Postgres")] == [
        "pass"
    ] * 2
    assert relation("cy", "delete_relations", "Postgres") == "unconfirmed"
    assert relation("cy", "create_relations", "MySQL") == "held"
    assert [
        row["to"] for row in map(json.loads, file.read_text().splitlines()) if row.get("from") == name
    ] == ["Postgres"]


def test_the_frozen_layer_is_closed_to_every_tool(gate, file, service):
    ana, link = gate["ana"], {"from": "ref/law", "to": "court", "relationType": "binds"}
    ana.create("no pushes to main", name="ref/law")
    ana.create(name="court")
    ana.call("create_relations", relations=[link])
    decisions.freeze(service.pipeline, "m", "ref/law")
    decisions.freeze(service.pipeline, "m", "ref/new*")
    before = file.read_text()
    answers = [
        ana.add("but on Fridays", name="ref/law"),
        ana.delete("no pushes to main", name="ref/law"),
        ana.destroy("ref/law"),
        ana.destroy("court"),  # which would take the relation with it
        ana.call("delete_relations", relations=[link]),
        ana.create("x", name="ref/new one"),
    ]
    assert outcomes(answers) == ["frozen"] * 6
    assert file.read_text() == before


def test_only_what_was_written_is_reported(gate, service, name):
    ana = gate["ana"]
    ana.create("a", name=name)
    assert (
        outcomes([ana.create("b", name=name), ana.add("a", name=name), ana.delete("z", name=name)])
        == ["pass"] * 3
    )
    half = [{"entityName": name, "contents": ["c"]}, {"entityName": "nobody", "contents": ["c"]}]
    assert "not found" in text(ana.call("add_observations", observations=half))
    ana.add(
        "a",
        "d",
        name=name,
        justification="seen it",
        evidence='["log"]',
        meta={"spiralwatch/trace_hash": "t1"},
    )

    first, second = service.writes(name, 2)
    assert first["value"] == {"entityType": "plan", "observations": ["a"]}
    assert first["trace_hash"].startswith("session-")
    assert second["value"]["observations"] == ["a", "d"]
    assert (second["justification"], second["evidence"], second["trace_hash"]) == ("seen it", ["log"], "t1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"entities": [{"name": "x"}]}, "entityType"),
        ({"entities": [{"name": " ", "entityType": "t", "observations": []}]}, "may not be blank"),
        (
            {"entities": [{"name": "x", "entityType": "t", "observations": []}], "evidence": {"a": 1}},
            "evidence",
        ),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(gate, file, arguments, cause):
    before = file.read_text()
    answer = gate["ana"].call("create_entities", **arguments)
    assert answer.is_error and cause in text(answer)
    assert file.read_text() == before


def test_write_tools_offer_the_optional_arguments(gate):
    tools = gate["ana"].tools()
    schema = tools["add_observations"].input_schema
    assert {"justification", "evidence", "trace_hash"} < schema["properties"].keys()
    assert schema["required"] == ["observations"]
    assert tools["open_nodes"].input_schema["properties"].keys() == {"names"}


def test_a_wrong_token_is_turned_away(gate):
    assert httpx.post(gate.url, headers={"Authorization": "Bearer guess"}, trust_env=False).status_code == 401


def test_with_the_service_down_writes_are_refused_aloud_and_reads_work(gate, file, service, name, corrected):
    service.stop()
    try:
        answers = [*gate["cy"].replace(MONDAY, FRIDAY, name=name), gate["cy"].add("a note", name=name)]
        assert MONDAY in text(gate["cy"].call("open_nodes", names=[name]))
    finally:
        service.start()
    assert outcomes(answers) == ["unavailable"] * 3
    assert "Nothing was written" in text(answers[0])
    assert stored(file, name) == [MONDAY]
    assert outcome(gate["cy"].add(FRIDAY, name=name)) == "held"
