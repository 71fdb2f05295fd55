"""The deployment's own files, changed only in addresses and waiting times so that they run in a test."""

import yaml

from tests.services.programs import ROOT

FOLDER = ROOT / "deploy/prometheus"
AWKWARD = r"""team/a "b" it's \d+ (c|d) [$x]? 5% &#é"""  # a mission's name


def load(name):
    return yaml.safe_load((FOLDER / name).read_text())


def alert_rules():
    return {rule["alert"]: rule for rule in load("rules.yml")["groups"][0]["rules"] if "alert" in rule}


def prometheus_config(service_address, token_file, alertmanager_address):
    config = load("prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(FOLDER / name) for name in config["rule_files"]]
    config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = [alertmanager_address]
    (job,) = config["scrape_configs"]
    job["static_configs"][0]["targets"] = [service_address]
    job["authorization"]["credentials_file"] = str(token_file)
    return config


def alertmanager_config(**integrations):
    """Each keyword names a receiver, and gives it what a user would, such as `webhook_configs`."""
    config = load("alertmanager.yml")
    config["templates"] = [str(FOLDER / name) for name in config["templates"]]
    for route in (config["route"], *config["route"]["routes"]):
        route["group_interval"] = "1s"
    config["route"]["group_wait"] = "2s"
    for receiver in config["receivers"]:
        receiver |= integrations.get(receiver["name"], {})
    return config
