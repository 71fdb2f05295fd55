import contextlib

import pytest

from tests.resilience.drill import Drill
from tests.resilience.rig import Topic


@pytest.fixture
def cluster(kafka, postgres):
    """Kafka and PostgreSQL."""
    with Topic(kafka) as topic, Drill(postgres.new_database(), topic) as drill:
        yield drill


@pytest.fixture
def embedded(tmp_path):
    """HTTP and SQLite."""
    with Drill(f"sqlite:///{tmp_path}/spiralwatch.db") as drill:
        yield drill


@pytest.fixture(params=["cluster", "embedded"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stopped():
    """`with stopped(server):` leaves it running afterwards, whatever happens."""

    @contextlib.contextmanager
    def for_a_while(server):
        server.stop()
        try:
            yield
        finally:
            server.start()

    return for_a_while
