"""The follower, with a clock that the test moves."""

import os
import time

import pytest

from spiralwatch.events import BadEvent
from spiralwatch.ingest.follow.follower import CannotFollow, Follower
from spiralwatch.ingest.logs import Log
from spiralwatch.ingest.mapping import load_mapping
from tests.ingest.claude import logged, sent
from tests.ingest.reading import events_of, lines, post, write

HEADING = "heading=## {agent}"


class Killed(Exception):
    pass


class Watched:
    """A file, its follower, and a receiver that treats ids as the service does."""

    def __init__(self, path, *mapping):
        self.path, self.log = path, Log(path, load_mapping(mapping))
        self.events, self.problems, self.deliveries = {}, [], 0
        self.skew_s, self.dies, self.follower = 0, False, None
        self.restart()

    def restart(self):
        if self.follower:
            self.follower.close()
        state = self.path.parent / "state"
        self.follower = Follower(self.log, state, self.receive, 5, lambda: time.time() + self.skew_s)

    def receive(self, records):
        for where, event in records:
            if isinstance(event, BadEvent):
                self.problems.append(f"{where}: {event}")
            else:
                self.deliveries += 1
                first = self.events.setdefault(event.id, event)
                assert first.text == event.text and (first.ts == event.ts or None in (first.ts, event.ts))
        if self.dies:
            self.dies = False
            raise Killed

    def append(self, text, suffix=""):
        with self.path.with_name(self.path.name + suffix).open("a") as file:
            file.write(text)

    def rotate(self, suffix=".1"):
        self.path.rename(self.path.with_name(self.path.name + suffix))

    def texts(self, wait_s=2):
        """What has arrived, after the files have been left alone for a while."""
        for pause_s in (0, wait_s):
            self.skew_s += pause_s
            while self.follower.poll():
                pass
        return [event.text for event in self.events.values()]


@pytest.fixture
def watch(tmp_path):
    made = []
    yield lambda name, *mapping: made.append(Watched(tmp_path / name, *mapping)) or made[0]
    made[0].follower.close()


def posts(*texts):
    return lines(*map(post, texts))


def test_a_half_written_line_waits_for_its_other_half(watch):
    log = watch("t.jsonl")
    assert log.texts() == []
    log.append(posts("one") + posts("two")[:20])
    assert log.texts(60) == ["one"]
    log.append(posts("two")[20:-1])
    assert log.texts() == ["one", "two"]
    log.append("\nbroken\n")
    assert log.texts() == ["one", "two"]
    assert [problem.split(": ")[0][-9:] for problem in log.problems] == ["t.jsonl:3"]


def test_a_restart_sends_only_what_is_new_even_if_it_says_the_same(watch):
    log = watch("t.jsonl")
    log.append(posts("ok", "ok"))
    log.texts()
    log.restart()
    log.append(posts("ok"))
    assert (log.texts(), log.deliveries) == (["ok"] * 3, 3)


def test_a_crash_between_sending_and_saving_repeats_nothing(watch):
    log = watch("t.jsonl")
    log.append(posts("ok", "ok"))
    os.utime(log.path, (0, time.time() - 100))
    log.dies = True
    with pytest.raises(Killed):
        log.texts()
    log.append(posts("ok"))
    log.restart()
    assert log.texts() == ["ok"] * 3


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize("how", ["rename", "copy and truncate"])
def test_rotation_loses_and_repeats_nothing(watch, how, is_down):
    log = watch("t.jsonl")
    log.append(posts("ok", "one"))
    log.texts()
    log.append(posts("two"))
    if how == "rename":
        log.rotate()
    else:
        log.append(log.path.read_text(), ".1")
    write(log.path, posts("ok", "three", "four"))
    if is_down:
        log.restart()
    assert log.texts() == ["ok", "one", "two", "ok", "three", "four"]


def test_a_writer_may_finish_with_the_renamed_file(watch):
    log = watch("t.jsonl")
    log.append(posts("one"))
    log.texts(0)
    log.rotate()
    log.append(posts("three"))
    log.texts(0)
    log.append(posts("two"), ".1")
    assert log.texts() == ["one", "two", "three"]


def test_files_that_were_rotated_unseen_are_read_in_turn(watch):
    log = watch("t.jsonl")
    log.append(posts("one"))
    log.texts()
    for age_s, suffix, text in ((20, ".2", "two"), (10, ".1", "three")):
        log.append(posts(text))
        os.utime(log.path, (0, time.time() - age_s))
        log.rotate(suffix)
    log.append(posts("four"))
    log.restart()
    log.texts()
    assert log.texts() == ["one", "two", "three", "four"]


def test_a_truncated_file_is_a_new_one(watch):
    log = watch("t.jsonl")
    for _ in range(2):
        log.append(posts("ok"))
        log.texts()
        write(log.path, "")
        log.texts()
    assert log.texts() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("name", "mapping", "before", "after"),
    [
        ("t.jsonl", (), posts("one"), posts("one", "two")),
        ("t.md", (HEADING,), "## a\none\n", "## a\none\n## a\ntwo\n"),
        ("t.md", (HEADING,), "## a\none\n", "## a\ntwo\n## a\none\n"),
        ("t.json", (), f"[\n{posts('one')}]", f"[\n{posts('one')},{posts('two')}]"),
        ("t.csv", (), "agent,text\na,one\n", "agent,text\na,one\na,two\n"),
    ],
    ids=["lines", "markdown", "newest first", "array", "csv"],
)
@pytest.mark.parametrize("atomically", [False, True])
def test_a_file_that_is_saved_whole_is_the_same_file(watch, name, mapping, before, after, atomically):
    log = watch(name, *mapping)
    log.append(before)
    log.texts(40)
    if atomically:
        write(log.path.with_name("draft"), after).replace(log.path)
    else:
        write(log.path, "")
        log.texts(0)
        write(log.path, after)
    assert (log.texts(40), log.problems) == (["one", "two"], [])


def test_a_growing_post_is_sent_when_the_next_begins_or_it_has_settled(watch):
    log = watch("t.md", HEADING)
    log.append("## ada\nThe cache\n")
    assert log.texts(3) == []
    log.append("is cold.\n## bo\nNo")
    assert log.texts(10) == ["The cache\nis cold."]
    log.append(", warm.\n")
    assert log.texts(6) == ["The cache\nis cold.", "No, warm."]
    assert list(log.events.values())[1].id == events_of(log.path, HEADING)[1].id


def test_a_post_that_changes_after_it_was_sent_counts_once(watch):
    log = watch("t.md", HEADING)
    log.append("## ada\nOne\n")
    log.texts(6)
    log.append("more\n")
    log.texts(6)
    log.restart()
    log.append("## ada\nTwo\n")
    assert log.texts(6) == ["One", "Two"]
    assert ["changed after it was sent" in problem for problem in log.problems] == [True]


@pytest.mark.parametrize("how", ["rename", "overwrite"])
def test_a_new_markdown_file_is_no_edit_of_the_old(watch, how):
    log = watch("t.md", HEADING)
    log.append("# Chat\n## ada\nOne\n")
    log.texts(6)
    if how == "rename":
        log.rotate()
    write(log.path, "# Chat\n## ada\nTwo\n")
    log.texts(6)
    assert (log.texts(6), log.problems) == (["One", "Two"], [])


def test_a_csv_row_waits_for_its_closing_quote(watch):
    log = watch("t.csv")
    log.append('agent,text\nada,one\nbo,"two\n')
    assert log.texts() == ["one"]
    log.append('lines"\n')
    assert (log.texts(), log.problems) == (["one", "two\nlines"], [])


def test_history_keeps_a_time_in_the_past_and_what_is_new_has_none(watch):
    log = watch("t.jsonl")
    log.append(lines(post("untimed", mission="n"), post("timed", ts=1e9), post("future", ts=4e9)))
    os.utime(log.path, (0, 1.5e9))
    log.texts()
    log.append(lines(post("new", ts=1e9)))
    log.texts()
    assert [event.ts for event in log.events.values()] == [1.5e9 - 3600, 1e9, 1e9, None]


def test_what_was_written_during_a_long_absence_is_history(watch):
    log = watch("t.jsonl")
    log.append(posts("one"))
    log.texts()
    log.append(lines(post("two", ts=1e9)))
    log.skew_s += 3600
    log.restart()
    log.texts()
    assert list(log.events.values())[1].ts == 1e9


def test_history_holds_pages_until_its_last_whole_line(watch, monkeypatch):
    monkeypatch.setattr("spiralwatch.ingest.follow.readers._STEP_BYTES", 150)
    log = watch("t.jsonl")
    log.append(posts(*"abcde") + '{"half')
    log.texts()
    assert [event.more_follows for event in log.events.values()] == [True] * 4 + [False]


def test_what_is_written_while_history_cannot_be_sent_is_history_too(watch):
    log = watch("t.jsonl")
    log.append(posts("one"))
    log.dies = True
    with pytest.raises(Killed):
        log.texts()
    log.skew_s += 3600
    log.append(lines(post("two", ts=1e9)))
    os.utime(log.path, (0, time.time() + log.skew_s))
    log.restart()
    log.texts()
    assert list(log.events.values())[1].ts == 1e9


def test_a_quick_restart_after_a_quiet_hour_stays_live(watch):
    log = watch("t.jsonl")
    log.append(posts("one"))
    log.texts(3600)
    log.append(lines(post("two", ts=1e9)))
    os.utime(log.path, (0, time.time() + log.skew_s))
    log.restart()
    log.texts()
    assert list(log.events.values())[1].ts is None


def test_a_senseless_file_says_what_was_expected(watch):
    log = watch("t.log")
    log.append("starting up\n")
    assert log.texts(6) == []
    assert "expected JSON events" in log.problems[-1]


def test_a_transcript_is_left_to_the_hooks(watch):
    log = watch("t.jsonl")
    log.append(lines(*logged(sent("1", "a", "b"), 0)))
    with pytest.raises(CannotFollow, match="connect claude-code"):
        log.texts()
