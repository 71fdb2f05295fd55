import asyncio
import email.utils
import json
import time

import pytest

from spiralwatch.alerts.receivers import configured_receivers, webhook
from spiralwatch.outbound import under
from spiralwatch.pipeline import actions
from spiralwatch.settings import BadSettings, Settings
from tests.alerts.paging import delivering, notification, rows_left
from tests.services.util import wait_until
from tests.support import Harness, posts

ROUTING_KEY = "R" * 32
MARKUP = "<!channel> <@U123> *now* <https://example.com|see> &amp;"


def receiver_named(name, url="http://127.0.0.1", **settings):
    by_name = {
        "webhook": {"webhook_url": url},
        "pagerduty": {"pagerduty_url": url, "pagerduty_routing_key": ROUTING_KEY},
        "slack": {"slack_webhook_url": url},
        "alertmanager": {"alertmanager_url": url},
    }
    (made,) = configured_receivers(Settings(**by_name[name], **settings))
    return made


def send(name, url, **settings):
    async def once(made):
        async with made.endpoint() as endpoint:
            return await made.send(endpoint, notification(), 1)

    return asyncio.run(once(receiver_named(name, url, **settings)))


def body(name, **fields):
    return json.loads(receiver_named(name).body(notification(**fields)))


@pytest.mark.parametrize(
    ("name", "final", "retried"),
    [
        ("webhook", [410], [400, 404, 429, 500]),
        ("pagerduty", [400], [403, 429, 503]),
        ("slack", [400, 403, 404, 410], [429, 500]),
        ("alertmanager", [400], [401, 500]),
    ],
)
def test_only_some_refusals_are_final(receiver, name, final, retried):
    expected = {202: "sent"} | dict.fromkeys(final, "failed") | dict.fromkeys(retried, "retried")
    statuses = iter(expected)
    receiver.answer = lambda request: (next(statuses), {}, b"")
    assert {status: send(name, receiver.url).outcome for status in expected} == expected


def test_redirect_is_neither_followed_nor_a_success(receiver):
    receiver.answer = lambda request: (307, {"Location": "/elsewhere"}, b"")
    assert send("webhook", receiver.url).outcome == "retried"
    assert [request.path for request in receiver.requests] == ["/"]


def test_success_stands_although_the_body_breaks_off(receiver):
    receiver.answer = lambda request: (200, {"Content-Length": 100}, b"ok")
    assert send("webhook", receiver.url).outcome == "sent"


def test_retry_after_may_be_a_date_or_nonsense(receiver):
    values = iter([email.utils.formatdate(time.time() + 1000), "soon"])
    receiver.answer = lambda request: (429, {"Retry-After": next(values)}, b"")
    assert 900 < send("slack", receiver.url).answer.retry_after_seconds <= 1000
    assert send("slack", receiver.url).answer.retry_after_seconds == 0


def test_refusals_reason_is_shown_without_the_key(receiver):
    receiver.answer = lambda request: (
        400,
        {},
        json.dumps({"errors": [f"{ROUTING_KEY} is unknown"]}).encode(),
    )
    assert send("pagerduty", receiver.url).said == "400 Bad Request (the routing key is unknown)"
    receiver.answer = lambda request: (410, {}, b"channel_is_archived")
    assert send("slack", receiver.url).said == "410 Gone (channel_is_archived)"


def test_signature_is_that_of_the_standard_webhooks_example(monkeypatch):
    monkeypatch.setattr(webhook.time, "time", lambda: 1614265330.5)
    signed = receiver_named("webhook", webhook_secret="whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\n")
    assert signed.headers("msg_p5jXN8AQM9LWM0D4loKWxJek", b'{"test": 2432232314}') == {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }


def test_webhook_is_signed_only_with_a_secret(receiver):
    send("webhook", receiver.url)
    send("webhook", receiver.url, webhook_secret="whsec_c2VjcmV0IQ==")
    assert ["webhook-signature" in request.headers for request in receiver.requests] == [False, True]


@pytest.mark.parametrize(
    "secret", ["hunter22", "whsec_", "whsec_===", "whsec_hunter2!", "whsec_hunté", "xwhsec_hunt"]
)
def test_bad_webhook_secret_is_refused_and_not_shown(secret):
    with pytest.raises(BadSettings, match="webhook_secret") as refusal:
        receiver_named("webhook", webhook_secret=secret)
    assert "hunt" not in str(refusal.value)


def test_pagerduty_incident_is_triggered_acknowledged_and_resolved_under_one_key(receiver):
    settings = {"webhook_url": None, "pagerduty_url": receiver.url, "pagerduty_routing_key": ROUTING_KEY}
    with Harness(**settings) as harness:
        harness.send(posts(120, 0.5))
        actions.acknowledge(harness.pipeline, "m", harness.alerts("CorrectionSpiral")[0]["id"])
        harness.send(posts(400, 0))
        with delivering(harness):
            wait_until(lambda: not rows_left(harness))
    events = receiver.bodies()
    assert [event["event_action"] for event in events] == ["trigger", "acknowledge", "resolve"]
    assert {(event["routing_key"], event["dedup_key"]) for event in events} == {
        (ROUTING_KEY, events[0]["dedup_key"])
    }
    payload = events[0]["payload"]
    assert (payload["source"], payload["severity"]) == ("m", "critical")
    assert "threshold 25.8%" in payload["summary"]


def test_pagerduty_event_stays_within_its_limits():
    texts = dict.fromkeys(("subject", "figure", "cause", "remedy", "detail"), "\0" * 2**20)
    page = notification(summary="語" * 900, mission="語" * 500, **texts)
    sent = receiver_named("pagerduty").body(page)
    assert len(sent) <= 512_000
    assert 1000 < len(json.loads(sent)["payload"]["summary"].encode()) <= 1024


@pytest.mark.parametrize("name", ["webhook", "pagerduty", "slack", "alertmanager"])
def test_notice_to_paste_is_shown(name):
    assert "The cache is not shared." in json.dumps(body(name, detail="The cache is not shared."))


def test_agents_markup_stays_text_in_slack():
    message = body("slack", summary=MARKUP, remedy=MARKUP, detail=MARKUP, mission=MARKUP, subject=MARKUP)
    escaped = "&lt;!channel&gt; &lt;@U123&gt; *now* &lt;https://example.com|see&gt; &amp;amp;"
    _header, *sections, links = message["blocks"]
    assert (message["text"], message["mrkdwn"]) == (escaped, False)
    assert [(s["text"]["type"], s["text"]["text"]) for s in sections] == [("plain_text", escaped)] * 3
    assert links["elements"][0]["text"] == "<http://localhost:8471/missions/m|Open the mission>"


def test_slack_sections_fit_once_escaped_and_no_escape_is_cut():
    message = body("slack", detail="<" * 5000, url="http://localhost/" + "%E8" * 1500)
    *_, detail, links = message["blocks"]
    assert detail["text"]["text"] == "&lt;" * 749 + "…"
    assert [link["text"].endswith("|Runbook>") for link in links["elements"]] == [True]


@pytest.mark.parametrize(
    ("written", "path"),
    [("", ""), ("/", ""), ("/api/v2/", ""), ("/api/v2/alerts", ""), ("/a", "/a"), ("/am/api/v2", "/am")],
)
def test_base_url_may_hold_part_of_the_path(written, path):
    assert (
        under(f"http://me:pw@host{written}?a=b", "/api/v2/alerts")
        == f"http://me:pw@host{path}/api/v2/alerts?a=b"
    )
