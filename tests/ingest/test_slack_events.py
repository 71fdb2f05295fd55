import hmac
import json

import pytest

from tests.ingest.reading import events_of, write
from tests.support import Harness

SECRET = "made-up-signing-secret"
OPERATOR = {"Authorization": "Bearer operator-token"}


@pytest.fixture
def slack():
    with Harness(slack_signing_secret=SECRET, slack_ignore_bots=["A9"], token="operator-token") as harness:
        yield harness


def signed(harness, payload, secret=SECRET, age_s=0):
    body, at = json.dumps(payload).encode(), str(int(harness.now - age_s))
    signature = hmac.new(secret.encode(), f"v0:{at}:".encode() + body, "sha256").hexdigest()
    headers = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={signature}"}
    return harness.http.post("/v1/hooks/slack", content=body, headers=headers)


def tell(harness, *events):
    for event in events:
        answer = signed(harness, {"type": "event_callback", "event": event})
        assert (answer.status_code, answer.json()) == (200, {})


def message(number, text, **fields):
    said = {"type": "message", "channel": "C1", "ts": f"1772359200.00000{number}", "text": text}
    return said | (fields or {"bot_id": "B1", "username": "scout"})


def edit(before, text):
    change = {"subtype": "message_changed", "message": before | {"text": text}, "previous_message": before}
    return message(9, None, **change)


def counts(harness):
    health = harness.health("C1")
    return health["posts"], health["corrections"]["corrections"]


def test_it_is_off_until_it_has_a_secret(harness):
    assert signed(harness, {"type": "url_verification"}, secret="").status_code == 404


def test_only_a_fresh_and_right_signature_is_answered(slack):
    handshake = {"type": "url_verification", "challenge": "abc"}
    assert signed(slack, handshake).json() == {"challenge": "abc"}
    assert signed(slack, handshake, secret="another").status_code == 401
    assert signed(slack, handshake, age_s=301).status_code == 401
    assert slack.http.post("/v1/hooks/slack", json=handshake, headers=OPERATOR).status_code == 401


def test_bots_revise_people_are_traffic_and_a_retry_is_neither(slack):
    tell(slack, message(1, "correction"), message(1, "correction"), message(2, "correction", user="U1"))
    tell(slack, message(3, "hi", bot_id="B2", app_id="A9"), message(4, "joined", subtype="channel_join"))
    tell(slack, {"type": "reaction_added"}, message(5, "", subtype="message_deleted"))
    assert counts(slack) == (2, 1)


def test_an_edit_changes_how_its_post_counts(slack):
    placeholder = message(1, "Thinking…")
    tell(slack, placeholder, edit(placeholder, "a correction"), edit(placeholder, "a correction"))
    assert counts(slack) == (1, 1)
    tell(slack, edit(message(1, "a correction"), "never mind"))
    assert counts(slack) == (1, 0)


def test_an_edit_that_overtakes_its_message_is_the_post(slack):
    placeholder = message(1, "Thinking…")
    tell(slack, edit(placeholder, "a correction"), placeholder)
    assert counts(slack) == (1, 1)


def test_the_export_of_a_watched_channel_changes_nothing(slack, tmp_path):
    first, reply = message(1, "<@U1> hello"), message(2, "hi", user="U1", thread_ts="1772359200.000001")
    tell(slack, first, reply)
    write(tmp_path / "users.json", [{"id": "U1", "name": "maria"}])
    write(tmp_path / "channels.json", [{"id": "C1", "name": "ops"}])
    write(tmp_path / "ops/2026-03-01.json", [first | {"thread_ts": first["ts"]}, reply])
    receipt = slack.pipeline.ingest(events_of(tmp_path / "ops", mission="C1"), "http")
    assert (receipt.accepted, receipt.duplicates, receipt.rejected) == (0, 2, [])
