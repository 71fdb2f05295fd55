"""A worker that freezes while it holds a mission, at the two places where PostgreSQL waits for it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from spiralwatch.store import database
from spiralwatch.store.database import Unavailable
from tests.services.util import wait_until
from tests.support import Harness, post


@pytest.mark.parametrize("within_a_statement", [False, True])
def test_its_missions_are_taken_from_it(postgres, monkeypatch, within_a_statement):
    monkeypatch.setattr(database, "_FROZEN_MS", 500)
    url = postgres.new_database()
    with Harness(database=url) as sleeper, Harness(database=url) as other, ThreadPoolExecutor(1) as thread:
        other.send(post())
        with pytest.raises(Unavailable), sleeper.pipeline.work() as work:
            work.lock(["m"])
            driver = work.connection.connection.driver_connection
            # Many rows are written in pipeline mode, where the server does not count itself as idle.
            with (
                contextlib.suppress(psycopg.Error),
                driver.pipeline() if within_a_statement else contextlib.nullcontext(),
            ):
                driver.execute("SELECT 1")
                receipt = thread.submit(wait_until, lambda: other.send(post()), 20, ignoring=Unavailable)
                assert receipt.result(20).accepted == 1
        assert sleeper.health()["posts"] == 2
