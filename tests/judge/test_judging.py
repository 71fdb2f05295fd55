import json
import threading

import pytest
from sqlalchemy import func, select

from spiralwatch.classify import judge
from spiralwatch.classify.reading import Reading
from spiralwatch.pipeline import actions, judging
from spiralwatch.pipeline.judging import Judging
from spiralwatch.store.tables import judge_queue
from tests.background import running
from tests.judge.answers import always, asked, judge_at, openai, verdict
from tests.services.util import wait_until
from tests.support import DAY, HOUR, T0, Harness, event, post


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(judging, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(judge, "FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
def harness(receiver):
    receiver.answer = always()
    with Harness(**judge_at(receiver)) as made:
        yield made


class ReadsItsConfidence:
    def read(self, texts):
        return [
            Reading(unread=True) if text == "unread" else Reading(confidence=float(text)) for text in texts
        ]


def said(text, **fields):
    return post(None, text=text, **fields)


def waiting(harness):
    with harness.database.read() as connection:
        return connection.scalar(select(func.count()).where(judge_queue.c.due_at.is_not(None)))


def counted(harness, outcome):
    return harness.pipeline.telemetry.registry.get_sample_value(
        "spiralwatch_judge_posts_total", {"outcome": outcome}
    )


def judge_all(*harnesses, leaving=0):
    with running(*(Judging(harness.pipeline).run for harness in harnesses)):
        wait_until(lambda: waiting(harnesses[0]) == leaving)


def revisions(harness):
    figures = harness.health()["corrections"]
    return figures["corrections"], figures["retractions"]


def test_only_doubtful_undeclared_posts_leave_the_machine(harness, receiver):
    harness.send(said("a correction"), said("plain"), post("correction"), said("my correction", role="human"))
    judge_all(harness)
    assert asked(receiver) == ["a correction"]
    assert revisions(harness) == (1, 0)  # the declared one
    assert counted(harness, "judged") == 1


def test_verdict_is_an_event_at_the_posts_time_so_a_replay_agrees(database_url, receiver):
    receiver.answer = always("retraction", "other", concession=True)
    with (
        Harness(**judge_at(receiver, database=database_url)) as harness,
        Harness(**judge_at(receiver)) as replay,
    ):
        harness.send(said("a correction", ts=T0 - DAY), said("unread", id="x" * 500, ts=T0 - DAY))
        judge_all(harness)
        assert revisions(harness) == (0, 2)
        log = [json.loads(line) for line in b"".join(actions.export(harness.reader, "m")).splitlines()]
        assert [(e["type"], e.get("by"), e["ts"]) for e in log[2:]] == [("label", "judge", T0 - DAY)] * 2

        replay.send(log)
        judge_all(replay)
        assert replay.health() == harness.health()
        actions.recompute(harness.pipeline, "m")
        assert revisions(harness) == (0, 2)
    assert len(receiver.requests) == 2


def test_no_request_for_a_post_that_is_labelled_deleted_stale_or_too_long(harness, receiver):
    harness.send(said("stale correction"))
    harness.now += judging.STALE_AFTER_SECONDS + 1
    harness.send(
        said("labelled correction", id=1),
        said("labelled concession", id=2),
        said("deleted correction", mission="gone"),
        said("long correction " * 5000),
    )
    harness.send(event("label", post=1, revision="retraction"), event("label", post=2, concession=False))
    actions.delete(harness.pipeline, "gone")
    judge_all(harness)
    assert (asked(receiver), counted(harness, "dropped")) == ([], 4)


def test_person_who_labels_while_the_judge_thinks_outranks_it(harness, receiver):
    def answer(request):
        harness.send(event("label", post=1, revision="retraction"))
        return openai(verdict())

    receiver.answer = answer
    harness.send(said("a correction", id=1))
    judge_all(harness)
    assert revisions(harness) == (0, 1)


@pytest.mark.parametrize("begun_again", [False, True])
def test_verdict_for_a_mission_deleted_meanwhile_is_dropped(harness, receiver, begun_again):
    def answer(request):
        actions.delete(harness.pipeline, "m")
        if begun_again:
            harness.send(said("plain"))
        return openai(verdict("retraction"))

    receiver.answer = answer
    harness.send(said("a correction"))
    with running(Judging(harness.pipeline).run):
        wait_until(lambda: counted(harness, "dropped"))
    assert revisions(harness) == (0, 0) if begun_again else not harness.reader.has("m")


def test_budget_goes_to_the_most_doubtful_and_holds_across_workers_and_restarts(database_url, receiver):
    receiver.answer = always()
    settings = judge_at(receiver, database=database_url, judge_posts_per_hour=3)
    with Harness(ReadsItsConfidence(), **settings) as one, Harness(**settings) as two:
        one.send([said(text) for text in ("0.99", "0.55", "0.11", "unread", "0.4", "0.8")])
        judge_all(one, two, leaving=3)
        assert sorted(asked(receiver)) == ["0.4", "0.55", "unread"]

        actions.delete(one.pipeline, "m")
        one.send(said("0.5"))
        restarted = Judging(one.pipeline)
        one.now += HOUR - 1
        assert restarted._take(1) == ([], False)
        one.now += 2
        judge_all(one)
    assert asked(receiver)[3:] == ["0.5"]


@pytest.mark.parametrize(
    ("answer", "requests"), [((500, {}, b""), 3), (openai("No idea."), 3), ((400, {}, b""), 1)]
)
def test_retries_are_bounded_and_the_classifiers_verdict_stands(harness, receiver, answer, requests):
    receiver.answer = lambda request: answer
    harness.send(said("a correction"))
    judge_all(harness)
    assert (len(receiver.requests), counted(harness, "failed"), revisions(harness)) == (requests, 1, (1, 0))


def test_429_holds_back_every_post_for_its_retry_after(harness, receiver):
    answers = iter([(429, {"Retry-After": "1"}, b"")])
    receiver.answer = lambda request: next(answers, openai(verdict()))
    harness.send(said("a correction"))
    with running(Judging(harness.pipeline).run):
        wait_until(lambda: receiver.requests)
        harness.now += HOUR
        wait_until(lambda: harness.wait(1) or counted(harness, "judged"))
    refused, again = receiver.requests
    assert again.at - refused.at >= 0.99


def test_ingest_does_not_wait_and_a_stopped_workers_post_is_asked_about_again(harness, receiver):
    over = threading.Event()
    receiver.answer = lambda request: over.wait(60) and openai(verdict())
    harness.send(said("a correction"))
    with running(Judging(harness.pipeline).run):
        wait_until(lambda: receiver.requests)
        assert harness.send(said("plain")).accepted == 1
    over.set()
    harness.now += 61
    judge_all(harness)
    assert revisions(harness) == (0, 0)


def test_running_service_relabels_a_post(serve, receiver):
    receiver.answer = always("retraction")
    server = serve(**judge_at(receiver, judge_min_confidence=0))
    server.send([said("The build is green.")])
    wait_until(lambda: server.health()["corrections"]["retractions"] == 1)
    assert asked(receiver) == ["The build is green."]
