"""Prometheus and promtool."""

import httpx
import yaml

from tests.services.programs import program, run
from tests.services.server import Process, Server
from tests.services.util import free_port


def promtool(*arguments, **options):
    """For example `promtool("check", "metrics", input=text)`. Raises with the output on a failure."""
    return run(program("promtool"), *arguments, **options)


class Prometheus(Server):
    """Runs `config`, the content of a prometheus.yml as a dict."""

    not_ready = httpx.TransportError

    def __init__(self, config):
        self._config = config
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"

    @classmethod
    def scraping(cls, *addresses, token=None):
        """One that scrapes the services at these `host:port` twice a second."""
        job = {"job_name": "spiralwatch", "static_configs": [{"targets": list(addresses)}]}
        if token:
            job["authorization"] = {"credentials": token}
        return cls({"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]})

    def get(self, path, **parameters):
        """The `data` of an answer of the HTTP API."""
        answer = httpx.get(f"{self.url}/api/v1/{path}", params=parameters, timeout=30).json()
        if answer["status"] != "success":
            raise RuntimeError(f"{parameters}: {answer['error']}")
        return answer["data"]

    def query(self, expression):
        """An instant vector, as a list of (labels, value)."""
        rows = self.get("query", query=expression)["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def _prepare(self):
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(self._config))
        command = [
            program("prometheus"),
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.address}",
            # An alert that fires before Alertmanager is discovered would otherwise wait a minute.
            "--rules.alert.resend-delay=6s",
        ]
        return Process(command, self.folder)

    def _ready(self):
        return httpx.get(f"{self.url}/-/ready").is_success
