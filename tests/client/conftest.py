import pytest

from tests.client.receiver import ScriptedService


@pytest.fixture
def receiver():
    with ScriptedService() as running:
        yield running
        running.answering.set()
