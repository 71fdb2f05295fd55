import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Harness, Receiver, Server

pytest_plugins = ["tests.services.fixtures"]
pytest.register_assert_rewrite("tests.resilience.drill", "tests.resilience.rig")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Whoever runs the tests may also run the service: neither its settings nor its pagers belong here.
for _name in [name for name in os.environ if name.startswith("SPIRALWATCH_")]:
    del os.environ[_name]


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/spiralwatch.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def harness():
    with Harness() as running:
        yield running


@pytest.fixture
def serve(tmp_path):
    """Starts `spiralwatch serve` with the given settings, and stops it after the test."""
    servers = []

    def start(**settings):
        servers.append(Server(**{"database": f"sqlite:///{tmp_path}/spiralwatch.db"} | settings))
        return servers[-1].start()

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
