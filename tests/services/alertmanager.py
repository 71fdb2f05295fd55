"""Alertmanager and amtool."""

import httpx
import yaml

from tests.services.programs import program, run
from tests.services.server import Process, Server
from tests.services.util import free_port


def amtool(*arguments, **options):
    """Returns the output, and raises with it on a failure."""
    return run(program("amtool"), *arguments, **options)


class Alertmanager(Server):
    """Runs `config`, the content of an alertmanager.yml as a dict. With none, it notifies nobody."""

    not_ready = httpx.TransportError

    def __init__(self, config=None):
        self._config = config or {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"

    def alerts(self):
        """The alerts that have not resolved, inhibited ones included."""
        return httpx.get(f"{self.url}/api/v2/alerts").raise_for_status().json()

    def _prepare(self):
        (self.folder / "alertmanager.yml").write_text(yaml.safe_dump(self._config))
        command = [
            program("alertmanager", "prometheus-alertmanager"),
            "--config.file=alertmanager.yml",
            "--storage.path=data",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        return Process(command, self.folder)

    def _ready(self):
        return httpx.get(f"{self.url}/-/ready").is_success
