"""The Compose file as Compose itself reads it. None of this needs a Docker engine."""

import json
import os
import re
import shutil
import stat
import subprocess

import pytest
import yaml

from spiralwatch.settings import Settings
from tests.deploy.configs import load
from tests.services.programs import CACHE, ROOT, program, run

SECRETS = [
    "SPIRALWATCH_TOKEN",
    "SPIRALWATCH_AGENT_TOKEN",
    "SPIRALWATCH_READER_TOKEN",
    "POSTGRES_PASSWORD",
    "GRAFANA_PASSWORD",
]


@pytest.fixture
def deploy(tmp_path):
    """A copy of deploy/ with new secrets, so that a developer's own are never read."""
    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    run("sh", folder / "make-env")
    return folder


def compose_config(deploy, *options):
    compose = (
        [program("docker"), "compose"] if _has_plugin() else [program(CACHE / "compose/bin/docker-compose")]
    )
    command = [*compose, "-f", deploy / "compose.yml", *options, "config", "--format=json"]
    return json.loads(run(*command, env={k: v for k, v in os.environ.items() if k not in SECRETS}))


def _has_plugin():
    return subprocess.run("docker compose version", shell=True, capture_output=True).returncode == 0


def secrets_in(deploy):
    return dict(line.split("=") for line in (deploy / ".env").read_text().splitlines())


def test_secrets_are_random_private_and_never_replaced(deploy):
    first = secrets_in(deploy)
    assert list(first) == SECRETS
    assert len({value for value in first.values() if re.fullmatch("[0-9a-f]{48}", value)}) == len(SECRETS)
    assert stat.S_IMODE((deploy / ".env").stat().st_mode) == 0o600
    run("sh", deploy / "make-env")
    assert secrets_in(deploy) == first


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(deploy, secret):
    kept = (f"{name}={value}\n" for name, value in secrets_in(deploy).items() if name != secret)
    (deploy / ".env").write_text("".join(kept))
    with pytest.raises(RuntimeError, match=secret):
        compose_config(deploy)


def test_services_are_pinned_checked_and_on_loopback(deploy):
    services = compose_config(deploy)["services"]
    assert set(services) == {"spiralwatch", "kafka", "postgres", "prometheus", "alertmanager", "grafana"}
    for name, service in services.items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name
        if "build" not in service:
            assert re.search(r":v?\d+\.\d+", service["image"]), name
            assert service["healthcheck"]["test"], name
        for mount in service["volumes"]:
            if mount["type"] == "bind":
                assert (ROOT / os.path.relpath(mount["source"], deploy.parent)).is_dir(), mount


def test_service_accepts_its_environment_and_a_pager_added_to_the_env_file(deploy, monkeypatch):
    with (deploy / ".env").open("a") as file:
        file.write("SPIRALWATCH_WEBHOOK_URL=http://127.0.0.1:9/hook\n")
    for name, value in compose_config(deploy)["services"]["spiralwatch"]["environment"].items():
        monkeypatch.setenv(name, value)
        if name.startswith("SPIRALWATCH_"):
            assert name.removeprefix("SPIRALWATCH_").lower() in Settings.model_fields
    settings = Settings()
    assert settings.reader_token.get_secret_value() == secrets_in(deploy)["SPIRALWATCH_READER_TOKEN"]
    assert str(settings.webhook_url.get_secret_value()) == "http://127.0.0.1:9/hook"


def test_addresses_in_the_config_files_are_those_of_the_services(deploy):
    config = compose_config(deploy, "--profile=demo")
    services = config["services"]
    listening = {f"{name}:{port['target']}" for name in services for port in services[name].get("ports", [])}
    prometheus = load("prometheus.yml")
    (job,) = prometheus["scrape_configs"]
    source = yaml.safe_load((ROOT / "grafana/provisioning/datasources/prometheus.yml").read_text())
    assert {
        *job["static_configs"][0]["targets"],
        *prometheus["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"],
        source["datasources"][0]["url"].removeprefix("http://"),
    } <= listening
    (secret,) = services["prometheus"]["secrets"]
    assert job["authorization"]["credentials_file"] == secret["target"]
    assert config["secrets"][secret["source"]]["environment"] == "SPIRALWATCH_READER_TOKEN"
    broker = services["spiralwatch"]["environment"]["SPIRALWATCH_KAFKA"]
    assert f"INSIDE://{broker}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert services["demo"]["command"] == ["demo", "--to", f"kafka://{broker}/{Settings().topic}"]
