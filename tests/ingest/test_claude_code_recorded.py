import json

import pytest

from spiralwatch.events import Gate
from tests.ingest.claude import MEMORY, MISSION, SESSION, agent_id, at, edited, logged, sent, used
from tests.ingest.reading import events_of, lines, read, said, write


def entry(sender, second, text, **fields):
    text = text if isinstance(text, str) else json.dumps(text)
    return {"from": sender, "text": text, "timestamp": at(second), "read": False} | fields


def team(folder, **inboxes):
    write(folder / "config.json", {"name": "crew", "members": []})
    for name, entries in inboxes.items():
        write(folder / "inboxes" / f"{name}.json", entries)
    return folder


def transcript(folder, *calls):
    logs = [line for second, call in enumerate(calls) for line in logged(call, second)]
    return write(folder / f"{SESSION}.jsonl", [{"type": "summary", "leafUuid": "x"}, *logs])


def test_inboxes_are_merged_by_time_without_their_status_messages(tmp_path):
    task = {"type": "task_assignment", "subject": "Audit", "description": "Read the logs."}
    folder = team(
        tmp_path,
        ada=[entry("lead", 1, task), entry("bo", 4, '{"type": "report"}')],
        lead=[entry("ada", 2, "Done."), entry("ada", 3, {"type": "idle_notification"})],
    )
    assert [(e.mission, e.agent, e.to, e.text) for e in events_of(folder)] == [
        ("crew", "lead", "ada", "Audit\n\nRead the logs."),
        ("crew", "ada", "lead", "Done."),
        ("crew", "bo", "ada", '{"type": "report"}'),
    ]


def test_an_entry_keeps_its_id_when_it_is_read_and_its_inbox_drains(tmp_path):
    before = events_of(team(tmp_path, ada=[entry("lead", 1, "One"), entry("lead", 2, "Two")]))
    assert events_of(team(tmp_path, ada=[entry("lead", 2, "Two", read=True)])) == before[1:]


def test_a_broadcast_is_one_post_and_saying_it_again_is_another(tmp_path):
    folder = team(
        tmp_path,
        ada=[entry("lead", 1, "Stop."), entry("lead", 9, "Stop.")],
        bo=[entry("lead", 2, "Stop.")],
        cy=[entry("lead", 2, "Stop."), entry("lead", 300, "Stop.")],
    )
    assert [event.to for event in events_of(folder)] == ["ada", "ada", "cy"]


def test_requests_are_gates_that_end_with_an_answer_or_when_the_agent_moves_on(tmp_path):
    folder = team(
        tmp_path,
        lead=[
            entry("ada", 1, {"type": "plan_approval_request", "requestId": "plan"}),
            entry("ada", 2, "Any news?"),
            entry("bo", 4, {"type": "permission_request", "request_id": "bash"}),
            entry("bo", 5, "Found another way."),
        ],
        ada=[entry("lead", 3, {"type": "plan_approval_response", "requestId": "plan", "approved": False})],
    )
    gates = [event for event in events_of(folder) if isinstance(event, Gate)]
    assert [(gate.gate, gate.state, gate.outcome) for gate in gates] == [
        ("plan", "opened", None),
        ("plan", "closed", "rejected"),
        ("bash", "opened", None),
        ("bash", "closed", None),
    ]
    assert (gates[0].agent, gates[0].waits_on, gates[0].blocking) == ("ada", "lead", False)


def test_drained_inboxes_point_to_the_hooks(tmp_path):
    assert "connect claude-code" in read(team(tmp_path, ada=[]))[1][0]


def test_a_transcript_brings_its_teammates_in_order_of_time(tmp_path):
    path = write(
        tmp_path / f"{SESSION}.jsonl",
        logged(sent("1", "ada", "First"), 1) + logged(sent("3", "*", "Third"), 3),
    )
    subagents = tmp_path / SESSION / "subagents"
    received = {"type": "user", "sessionId": SESSION, "message": {"content": "<teammate-message>First"}}
    write(
        subagents / f"agent-{agent_id('ada')}.jsonl", [received, *logged(sent("2", "bo", "Second", "ada"), 2)]
    )
    write(subagents / f"agent-{agent_id('ada')}.meta.json", {"agentType": "ada"})
    events = events_of(path)
    assert said(events) == [("team-lead", "First"), ("ada", "Second"), ("team-lead", "Third")]
    assert [(event.mission, event.to) for event in events] == [(MISSION, to) for to in ("ada", "bo", None)]
    assert events_of(tmp_path) == events


def test_only_messages_that_were_delivered_are_posts(tmp_path):
    calls = [
        used("1", "SendMessage", {"to": "gone", "message": "Lost"}, {"success": False}),
        used("2", "SendMessage", {"to": "ada", "message": {"type": "shutdown_request"}}),
        used("3", "SendMessage", {"type": "shutdown_request", "recipient": "ada", "content": "Bye"}),
        used("4", "SendMessage", {"type": "message", "recipient": "ada", "content": "The older form"}),
    ]
    path = transcript(tmp_path, *calls)
    failed, unanswered = logged(sent("5", "a", "No"), 9, is_error=True), logged(sent("6", "a", "No"), 9)[:1]
    write(path, path.read_text() + lines(*failed, *unanswered) + '{"type": "us')
    assert said(events_of(path)) == [("team-lead", "The older form")]


def test_an_edit_writes_the_whole_file_and_a_fragment_equals_no_other(tmp_path):
    calls = (
        edited("1", "a: on\nb: on", "on", "off"),
        edited("2", None, "on", "off"),
        edited("3", None, "on", "off"),
    )
    whole, fragment, again = events_of(transcript(tmp_path, *calls))
    assert (whole.slot, whole.value) == (MEMORY, "a: off\nb: on")
    assert fragment.value != again.value


@pytest.mark.parametrize(
    ("path", "is_memory"),
    [
        ("/p/CLAUDE.local.md", True),
        ("/home/u/.claude/projects/-p/memory/MEMORY.md", True),
        ("C:\\p\\.claude\\agent-memory\\critic\\notes.md", True),
        ("/p/NOT-CLAUDE.md", False),
        ("/home/u/projects/app/memory/pool.c", False),
    ],
)
def test_only_memory_files_are_slots(tmp_path, path, is_memory):
    events, problems = read(transcript(tmp_path, used("1", "Write", {"file_path": path, "content": "x"})))
    assert len(events) == is_memory
    assert is_memory or "holds no message between teammates" in problems[0]


def test_a_plan_is_a_gate_from_its_call_to_its_answer(tmp_path):
    plan = used("1", "ExitPlanMode", {"plan": "…"})
    path = write(tmp_path / "s.jsonl", [logged(plan, 0)[0], logged(plan, 90, is_error=True)[1]])
    opened, closed = events_of(path)
    assert (opened.kind, opened.blocking, closed.outcome) == ("plan", False, "rejected")
    assert (closed.gate, closed.ts - opened.ts) == (opened.gate, 90)


def test_a_transcript_is_known_however_long_its_first_line(tmp_path):
    first = {"type": "attachment", "sessionId": SESSION, "content": "x" * 100_000}
    write(tmp_path / f"{SESSION}.jsonl", [first, *logged(sent("1", "ada", "Hello"), 0)])
    assert said(events_of(tmp_path)) == [("team-lead", "Hello")]
