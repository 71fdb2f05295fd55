import hmac
import json
from urllib.parse import urlencode

import pytest

from tests.support import Harness

SECRET = "made-up-webhook-secret"
JOB = {"environment": "prod", "html_url": "https://example.com/acme/shop/actions/runs/5/jobs/6"}


@pytest.fixture
def github():
    with Harness(github_secret=SECRET, token="operator-token") as harness:
        yield harness


def deliver(harness, name, payload, secret=SECRET, as_form=False):
    body = json.dumps(payload | {"repository": {"full_name": "acme/shop"}})
    content = (urlencode({"payload": body}) if as_form else body).encode()
    signature = hmac.new(secret.encode(), content, "sha256").hexdigest()
    headers = {"X-GitHub-Event": name, "X-Hub-Signature-256": f"sha256={signature}"}
    return harness.http.post("/v1/hooks/github", content=content, headers=headers)


def pull(action, pending=(), draft=False, **fields):
    request = {"number": 7, "user": {"login": "bot"}, "draft": draft}
    request["requested_reviewers"] = [{"login": name} for name in pending]
    return "pull_request", {"action": action, "pull_request": request} | fields


def review(state, action="submitted"):
    return "pull_request_review", pull(action, review={"state": state})[1]


ASKED = pull("review_requested", requested_team={"slug": "core team"})
DEPLOY = "deployment_review", {"action": "requested", "environment": "prod", "workflow_job_run": JOB}
CANCELLED = {"deployment_status": {"state": "error"}, "deployment": JOB, "workflow_run": {"id": 5}}


def test_it_is_off_until_it_has_a_secret(harness):
    assert deliver(harness, "ping", {}, secret="").status_code == 404


def test_only_the_right_signature_is_answered(github):
    assert deliver(github, "ping", {}).status_code == 200
    assert deliver(github, *ASKED, secret="another").status_code == 401
    assert github.http.post("/v1/hooks/github", json={}).status_code == 401


@pytest.mark.parametrize(
    ("opening", "then", "outcome"),
    [
        (ASKED, review("approved"), "approved"),
        (ASKED, review("changes_requested"), "rejected"),
        (ASKED, review("commented"), None),
        (ASKED, review("dismissed", "dismissed"), None),
        (ASKED, pull("review_request_removed", ["ann"], requested_reviewer={"login": "ann"}), "cancelled"),
        (ASKED, pull("review_request_removed", ["ben"], requested_reviewer={"login": "ann"}), None),
        (ASKED, pull("closed"), "cancelled"),
        (pull("ready_for_review", ["ann"]), pull("converted_to_draft"), "cancelled"),
        (DEPLOY, ("deployment_review", {"action": "rejected", "workflow_job_runs": [JOB]}), "rejected"),
        (DEPLOY, ("deployment_status", CANCELLED), "cancelled"),
    ],
)
def test_what_ends_a_wait(github, opening, then, outcome):
    deliver(github, *opening)
    github.wait(600)
    assert deliver(github, *then).json()["rejected"] == []
    (kind,) = github.health("acme/shop")["gates"]["by_kind"].values()
    assert (kind["open"], kind["outcomes"]) == ((0, {outcome: 1}) if outcome else (1, {}))


def test_a_draft_waits_for_nobody(github):
    assert deliver(github, *pull("review_requested", ["ann"], draft=True)).json()["accepted"] == 0


def test_a_redelivery_does_not_reopen_a_gate_and_a_form_reads_as_json(github):
    deliver(github, *ASKED, as_form=True)
    deliver(github, *review("approved"))
    assert deliver(github, *ASKED).json()["duplicates"] == 1
    assert github.health("acme/shop")["gates"]["open"] == 0


@pytest.mark.parametrize(("blocking", "pages"), [(False, []), (True, ["GateDark"])])
def test_a_slow_review_pages_only_if_reviews_block(blocking, pages):
    with Harness(github_secret=SECRET, github_blocking=blocking) as harness:
        deliver(harness, *ASKED)
        harness.wait(3600)
        assert [page["name"] for page in harness.pages()] == pages
