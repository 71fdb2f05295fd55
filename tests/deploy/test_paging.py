"""Event, service, Prometheus, Alertmanager, receiver: the real programs, on the deployment's own files."""

import signal

import httpx
import pytest

from tests.deploy.configs import AWKWARD, FOLDER, alertmanager_config, prometheus_config
from tests.services.alertmanager import Alertmanager, amtool
from tests.services.prometheus import Prometheus
from tests.services.util import wait_until
from tests.support import event, post, posts


def test_spiral_pages_once_through_a_restart_and_then_resolves(serve, receiver, tmp_path):
    service = serve(token="the-operator's-token", reader_token="the-token-of-prometheus")
    (tmp_path / "token").write_text("the-token-of-prometheus")
    hooks = {
        name: {"webhook_configs": [{"url": f"{receiver.url}/{name}"}]}
        for name in ("page", "ticket", "watchdog")
    }

    def received(name):
        return [a for r in receiver.requests if r.path == f"/{name}" for a in r.json()["alerts"]]

    def names(name):
        return [(a["labels"]["alertname"], a["labels"]["mission"], a["status"]) for a in received(name)]

    # The silenced mission spirals before Prometheus looks, as silencing needs a mission to exist.
    service.send(posts(120, 0.5, mission="silenced"))
    service.http.post("/v1/missions/silenced/silence", params={"minutes": 60}).raise_for_status()

    with (
        Alertmanager(alertmanager_config(**hooks)) as alertmanager,
        Prometheus(
            prometheus_config(f"127.0.0.1:{service.port}", tmp_path / "token", alertmanager.address)
        ) as prometheus,
    ):
        service.send(posts(120, 0.1, mission="healthy") + posts(120, 0.5, mission=AWKWARD))
        service.send([post("concession", mission="yielding", concedes_to="bo")] * 3)

        (page,) = wait_until(lambda: received("page"), 90)
        assert page["annotations"]["summary"] == (
            f"{AWKWARD} keeps correcting itself: 50% of recent posts, against a threshold of 25.8%"
        )
        assert page["annotations"]["runbook_url"] == f"{service.url}/runbook#correctionspiral"
        health_url = page["annotations"]["url"].replace("/missions/", "/v1/missions/") + "/health"
        assert service.http.get(health_url).json()["mission"] == AWKWARD
        wait_until(lambda: received("ticket") and received("watchdog"))
        (warning,) = (a for a in alertmanager.alerts() if a["labels"]["alertname"] == "CorrectionRateHigh")
        assert warning["status"]["inhibitedBy"]

        service.stop(signal.SIGKILL)
        wait_until(lambda: prometheus.query('ALERTS{alertname="SpiralwatchDown"}'))
        assert prometheus.query('ALERTS{alertname="CorrectionSpiral"}')
        service.start()
        wait_until(lambda: prometheus.query("spiralwatch_missions"))
        assert names("page") == [("CorrectionSpiral", AWKWARD, "firing")]

        service.send([event("mission", mission=AWKWARD, state="completed")])
        wait_until(lambda: len(received("page")) > 1)
        assert names("page") == [("CorrectionSpiral", AWKWARD, state) for state in ("firing", "resolved")]
        assert received("page")[1]["startsAt"] == page["startsAt"]
        assert names("ticket") == [("ConcessionCascade", "yielding", "firing")]
        assert "Expanding alert template failed" not in prometheus.log()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("alertname=GateDark severity=critical", "page"),
        ("alertname=GateDark severity=warning", "ticket"),
        ("alertname=SpiralwatchDown severity=critical", "page"),
        ("alertname=Watchdog severity=none", "watchdog"),
    ],
)
def test_alerts_are_routed_by_severity(labels, expected):
    config = f"--config.file={FOLDER / 'alertmanager.yml'}"
    assert amtool("config", "routes", "test", config, *labels.split()).split()[-1] == expected


def test_slack_and_pagerduty_get_the_summary_and_a_name_pings_nobody(receiver):
    receiver.answer = lambda request: (200, {}, b"ok")
    page = {
        "slack_configs": [{"api_url": f"{receiver.url}/slack"}],
        "pagerduty_configs": [{"url": f"{receiver.url}/pagerduty", "routing_key": "0" * 32}],
    }
    notes = {
        "summary": "<!channel> & co keeps correcting itself",
        "description": "Answer <!here>.",
        "url": "http://127.0.0.1/missions/m",
        "runbook_url": "http://127.0.0.1/runbook#correctionspiral",
    }
    labels = {"alertname": "CorrectionSpiral", "mission": "<!channel> & co", "severity": "critical"}
    with Alertmanager(alertmanager_config(page=page)) as alertmanager:
        httpx.post(f"{alertmanager.url}/api/v2/alerts", json=[{"labels": labels, "annotations": notes}])
        wait_until(lambda: len(receiver.requests) == 2)
    sent = {request.path: request.json() for request in receiver.requests}

    (message,) = sent["/slack"]["attachments"]
    assert "<!" not in str(sent["/slack"])
    assert (message["title"], message["title_link"]) == ("CorrectionSpiral", notes["url"])
    assert message["text"].splitlines() == [
        "&lt;!channel&gt; &amp; co keeps correcting itself",
        f"Answer &lt;!here&gt;. <{notes['runbook_url']}|Runbook>",
    ]
    assert sent["/pagerduty"]["payload"]["summary"] == f"CorrectionSpiral: {notes['summary']}"
    assert sent["/pagerduty"]["client_url"] == notes["url"]
