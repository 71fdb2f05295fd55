import pytest
from click.testing import CliRunner

from spiralwatch.alerts import trial
from spiralwatch.cli import main
from tests.services.alertmanager import Alertmanager
from tests.services.util import free_port
from tests.support import cli, environment


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(trial, "PAUSE_SECONDS", 0)


def notify(*flags, **settings):
    return CliRunner().invoke(main, ["notify", *flags], env=environment(settings))


def test_every_receiver_is_tried_and_no_incident_stays_open(receiver):
    with Alertmanager() as alertmanager:
        result = notify(
            "--test",
            webhook_url=f"{receiver.url}/webhook",
            slack_webhook_url=f"{receiver.url}/slack",
            pagerduty_url=f"{receiver.url}/pagerduty",
            pagerduty_routing_key="R" * 32,
            alertmanager_url=alertmanager.url,
        )
        assert alertmanager.alerts() == []
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        f"{name}: ok: the page got 200 OK; its resolve got 200 OK"
        for name in ("webhook", "pagerduty", "slack", "alertmanager")
    ]
    trigger, resolve = (request.json() for request in receiver.requests if request.path == "/pagerduty")
    assert (trigger["event_action"], resolve["event_action"]) == ("trigger", "resolve")
    assert trigger["dedup_key"] == resolve["dedup_key"]


def test_failures_are_named_without_their_addresses(receiver):
    receiver.answer = lambda request: (404, {}, b"no_service")
    result = notify(
        "--test",
        webhook_url=f"http://127.0.0.1:{free_port()}/hunter2",
        slack_webhook_url=f"{receiver.url}/hunter2",
    )
    assert result.exit_code == 1
    assert "webhook: FAILED: the page got no connection" in result.stdout
    assert "slack: FAILED: the page got 404 Not Found (no_service)\n" in result.stdout
    assert "hunter2" not in result.output


def test_resolve_is_retried_and_its_failure_says_what_to_close(receiver):
    receiver.answer = lambda request: (200 if request.json()["state"] == "firing" else 503, {}, b"")
    result = notify("--test", webhook_url=receiver.url)
    assert (result.exit_code, len(receiver.requests)) == (1, 4)
    assert f"Resolve {receiver.bodies()[0]['dedup_key']} by hand" in result.stdout


def test_no_receiver_is_a_failure():
    result = notify("--test")
    assert result.exit_code == 1
    assert "no receiver is configured" in result.stderr


def test_nothing_is_sent_without_the_flag(receiver):
    assert (notify(webhook_url=receiver.url).exit_code, receiver.requests) == (2, [])


def test_service_refuses_a_bad_webhook_secret_in_one_line(receiver):
    result = cli(
        "serve", port=free_port(), database="sqlite://", webhook_url=receiver.url, webhook_secret="hunter2"
    )
    assert result.returncode == 1
    assert result.stderr.startswith("Error: bad setting `webhook_secret`")
    assert result.stderr.count("\n") == 1
