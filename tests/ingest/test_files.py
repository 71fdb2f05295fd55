import gzip
import io
import sys
from pathlib import Path

import pytest

from spiralwatch.ingest import files
from spiralwatch.ingest.mapping import BadMapping, load_mapping
from tests.ingest.reading import events_of, lines, post, read, said, write

FOREIGN = ("agent=from.name", "text=body", "ts=at")


def test_a_bad_first_line_costs_only_itself(tmp_path):
    events, problems = read(write(tmp_path / "t.jsonl", "starting up\n" + lines({"x": 1}, post("one"))))
    assert said(events) == [("ada", "one")]
    assert [problem.split(": ")[0] for problem in problems] == [f"{tmp_path}/t.jsonl:{n}" for n in (1, 2)]


def test_our_events_are_not_mistaken_for_what_their_name_or_extra_fields_suggest(tmp_path):
    path = write(tmp_path / "inboxes/2026-01-05.json", [post("one", sessionId="s", parentUuid=None)])
    assert said(events_of(path)) == [("ada", "one")]


def test_our_events_are_read_as_they_come(tmp_path):
    path = write(tmp_path / "t.jsonl", [post("x" * 1000)] * 200)
    records = files.read_paths([path])
    next(records)
    with path.open("a") as file:
        file.write(lines(post("late")))
    assert list(records)[-1].event.text == "late"


def test_a_folder_is_read_in_natural_order_without_hidden_files_or_notes(tmp_path):
    for name in ("part-10.jsonl", "part-2.jsonl", "sub/a.json", ".hidden.jsonl", ".git/x.json"):
        write(tmp_path / name, [post(name)])
    write(tmp_path / "README.md", "# Notes")
    assert [event.text for event in events_of(tmp_path)] == ["part-2.jsonl", "part-10.jsonl", "sub/a.json"]


@pytest.mark.parametrize("content", [lines(post("one")), "Agent;Text\nada;one\n"])
def test_a_dash_is_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert said(events_of(Path("-"))) == [("ada", "one")]


def test_a_given_mission_fills_in_and_overrides(tmp_path):
    path = write(tmp_path / "t.jsonl", [post("one"), post("two", mission=None)])
    assert [event.mission for event in events_of(path, mission="x")] == ["x", "x"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("empty.jsonl", "", "expected JSON events"),
        ("blank.jsonl", "\n \n", "expected JSON events"),
        ("none.json", "[]", "expected JSON events"),
        ("prose.txt", "Dear team,\nhello.\n" * 500, "expected JSON events"),
        ("packed.jsonl.gz", gzip.compress(b"{}", mtime=0), "expected JSON events"),
        ("foreign.jsonl", lines({"who": "a", "body": "b"}), "--mapping agent=NAME"),
        ("foreign.csv", "who,body\na,b\n", "--mapping agent=COLUMN"),
        ("header.csv", "agent,text\n", "expected rows"),
        ("chat.md", "# Chat\n## 10:00 ada\nhi\n", "--mapping 'heading="),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 17 else "",
)
def test_a_file_without_events_says_briefly_what_was_expected(tmp_path, name, content, expected):
    events, problems = read(write(tmp_path / name, content))
    assert not events
    assert expected in problems[-1]
    assert len(problems) <= 21


def test_a_missing_path_and_an_empty_folder_are_problems(tmp_path):
    assert "no such file" in read(tmp_path / "gone.jsonl")[1][0]
    assert "no events" in read(tmp_path)[1][0]


def test_a_mapping_names_nested_fields_and_leaves_foreign_words_alone(tmp_path):
    row = {
        "type": "chat",
        "kind": "message",
        "role": "assistant",
        "From": {"name": "bo"},
        "body": "hi",
        "at": 7,
    }
    (event,) = events_of(write(tmp_path / "crew.jsonl", [row]), *FOREIGN)
    assert (event.mission, event.agent, event.text, event.ts) == ("crew", "bo", "hi", 7)
    assert (event.kind, event.role) == (None, "agent")


def test_a_mapping_in_a_file_picks_rows_and_people(tmp_path):
    mapping = write(tmp_path / "map.toml", 'agent = "who"\nrole = "as"\nkind = "k"\nonly = "event=say"')
    rows = [
        {"event": "ping"},
        {"event": "say", "who": "bo", "text": "a", "as": "User", "k": "chatter"},
        {"event": "say", "who": "cy", "text": "b", "as": "critic", "k": "Retraction"},
    ]
    events = events_of(write(tmp_path / "t.jsonl", rows), str(mapping))
    assert [(event.role, event.kind) for event in events] == [("human", None), ("agent", "retraction")]


def test_picking_rows_does_not_let_a_foreign_kind_switch_the_classifier_off(tmp_path):
    row = {"event": "say", "agent": "bo", "text": "hi", "kind": "message", "role": "assistant"}
    (event,) = events_of(write(tmp_path / "t.jsonl", [row]), "only=event=say")
    assert (event.kind, event.role) == (None, "agent")


def test_a_mapped_time_that_no_row_has_is_not_passed_over(tmp_path):
    row = {"from": {"name": "bo"}, "body": "hi", "when": 7}
    events, (problem,) = read(write(tmp_path / "t.jsonl", [row]), *FOREIGN)
    assert len(events) == 1 and "no row has `at`" in problem


def test_a_wrong_mapping_lists_the_fields_that_there_are(tmp_path):
    _, problems = read(
        write(tmp_path / "t.jsonl", [{"who": "bo", "body": "hi"}]), "agent=author", "text=body"
    )
    assert "`author` is missing or empty; the row has: who, body" in problems[0]


def test_foreign_rows_keep_their_ids_when_others_go_and_equal_rows_both_count(tmp_path):
    rows = [{"from": {"name": "bo"}, "body": "ok", "at": at} for at in (None, 1, 2, 2)]
    ids = [event.id for event in events_of(write(tmp_path / "t.jsonl", rows), *FOREIGN)]
    assert len(set(ids)) == 4
    assert [event.id for event in events_of(write(tmp_path / "t.jsonl", rows[2:]), *FOREIGN)] == ids[2:]


@pytest.mark.parametrize(
    "option", ["agnet=who", "text=", "heading=## {ts}", "heading={agent} {day}", "only=x", "no.toml"]
)
def test_a_senseless_mapping_is_refused(option):
    with pytest.raises(BadMapping):
        load_mapping([option])
