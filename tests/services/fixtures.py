"""The pytest plugin that offers the real programs as fixtures."""

import os

import pytest

from tests.services.kafka import Kafka
from tests.services.postgres import Postgres
from tests.services.programs import MissingProgram


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """A missing program skips the test, but not in CI, where a skip would hide a broken install."""
    try:
        return (yield)
    except MissingProgram as missing:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(missing))


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session")
def kafka():
    """One broker for the whole run: use a topic and a group of your own, and start it if you stop it."""
    with Kafka() as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres():
    """One server for the whole run: take a `new_database()`, and start it if you stop it."""
    with Postgres() as server:
        yield server
