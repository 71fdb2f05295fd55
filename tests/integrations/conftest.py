import uuid

import pytest

from spiralwatch import Client
from tests.support import Server


class Mission:
    """A client, and what the real service has made of its reports."""

    def __init__(self, server, client):
        self._server, self.client = server, client

    def health(self):
        assert self.client.flush(60)
        assert self.client.stats.rejected == 0
        return self._server.health(self.client.mission)

    def posts(self):
        self.health()
        page = self._server.http.get(f"/v1/missions/{self.client.mission}/posts").json()
        return [(p["agent"], "human" if p["human"] else "agent", p["text"]) for p in reversed(page["posts"])]

    def is_waiting(self):
        return (health := self.health()) and health["gates"]["open"]

    def gates(self):
        """How many are open and closed, and the outcomes."""
        gates = self.health()["gates"]
        return gates["open"], gates["closed"], gates["by_kind"]["human"]["outcomes"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(database=f"sqlite:///{tmp_path_factory.mktemp('service')}/spiralwatch.db") as running:
        yield running


@pytest.fixture
def mission(server, caplog):
    with Client(uuid.uuid4().hex, server.url) as client:
        yield Mission(server, client)
    # Frameworks log an error in a callback, and carry on.
    assert "Error in" not in "".join(record.getMessage() for record in caplog.get_records("call"))
