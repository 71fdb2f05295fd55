import json
import secrets

import httpx
import pytest

from tests.services.programs import ROOT
from tests.services.server import Container, Server, docker_answers
from tests.services.util import free_port, wait_until


class Grafana(Server):
    """With the mounts that deploy/compose.yml gives it."""

    not_ready = httpx.TransportError

    def _prepare(self):
        self._port, self._password = free_port(), secrets.token_hex(12)
        folders = ("provisioning", "dashboards")
        return Container(
            "grafana",
            {3000: self._port},
            env={
                "GF_SECURITY_ADMIN_PASSWORD": self._password,
                "GF_ANALYTICS_REPORTING_ENABLED": "false",
                "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
                "GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES": "false",
                "GF_PLUGINS_PREINSTALL_DISABLED": "true",
            },
            volumes=[(str(ROOT / "grafana" / name), f"/etc/grafana/{name}", "ro") for name in folders],
        )

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self._port}/api/{path}", auth=("admin", self._password))

    def _ready(self):
        return self.get("health").is_success


def test_grafana_provisions_its_data_source_and_both_boards():
    if not docker_answers():
        pytest.skip("Grafana needs a Docker engine")
    with Grafana() as grafana:
        assert [source["type"] for source in grafana.get("datasources").json()] == ["prometheus"]
        wait_until(lambda: len(grafana.get("search?type=dash-db").json()) == 2)
        for path in (ROOT / "grafana/dashboards").glob("*.json"):
            board = json.loads(path.read_text(encoding="utf-8"))
            loaded = grafana.get(f"dashboards/uid/{board['uid']}").json()
            assert loaded["meta"]["provisioned"]
            assert [p["title"] for p in loaded["dashboard"]["panels"]] == [
                p["title"] for p in board["panels"]
            ]
