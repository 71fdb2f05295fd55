import pytest
from sqlalchemy import func, select

from spiralwatch.pipeline import work
from spiralwatch.pipeline.paging import HOLD_SECONDS
from spiralwatch.store.database import Unavailable
from tests.support import Harness, event, post, posts


def test_a_replay_that_ends_in_a_duplicate_still_ends(harness):
    harness.send(post(id="last"), posts(100, 0.5, more_follows=True))
    harness.wait(HOLD_SECONDS + 1)
    assert not harness.pages()
    assert harness.send(post(id="last")).duplicates == 1
    harness.wait(HOLD_SECONDS + 1)
    assert [page["name"] for page in harness.pages()] == ["CorrectionSpiral"]


def test_new_missions_in_one_batch_learn_from_those_that_ended_before_them_in_it(harness, monkeypatch):
    choices, choose = [], work.choose_baseline
    monkeypatch.setattr(work, "choose_baseline", lambda *given: choices.append(given) or choose(*given))
    ended = [
        [*posts(100, 0.05, mission=n), event("mission", state="completed", mission=n)] for n in range(10)
    ]
    harness.send(post(mission="early"), *ended, [post(mission=f"late {n}") for n in range(500)])
    assert harness.health("early")["corrections"]["baseline_source"] == "default"
    assert harness.health("late 499")["corrections"]["baseline_source"] == "learned"
    assert len(choices) == 11  # and not once for each mission


def test_a_connection_that_is_lost_as_the_events_are_written_is_an_outage(postgres, monkeypatch):
    save = work.save_events

    def cut_off_and_save(connection, archives):
        with harness.database.read() as other:
            pid = connection.scalar(select(func.pg_backend_pid()))
            other.execute(select(func.pg_terminate_backend(pid, 5000)))
        save(connection, archives)

    with Harness(database=postgres.new_database()) as harness:
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(work, "save_events", cut_off_and_save)
            harness.send(posts(10, 0))
        assert harness.send(posts(10, 0)).accepted == harness.health()["posts"] == 10
