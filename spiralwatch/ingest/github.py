"""GitHub's webhooks as review gates: one per pull request, and one per deployment that waits for approval."""

import re
from collections.abc import Iterator
from typing import Any

from spiralwatch.ingest.records import Fields, dig, objects_at, text_at

EVENTS = ("pull_request", "pull_request_review", "deployment_review", "deployment_status")
_VERDICTS = {"approved": "approved", "changes_requested": "rejected", "rejected": "rejected"}


def to_events(
    name: str, payload: Any, delivery: str, mission: str | None, blocking: bool
) -> Iterator[Fields]:
    """`name` is the header `X-GitHub-Event`, and `delivery` is the same when GitHub sends a payload again."""
    repository = text_at(payload, "repository", "full_name")
    changes = _deployment(name, payload) if name.startswith("deployment") else _pull_request(name, payload)
    for number, change in enumerate(changes):
        event = {"type": "gate", "mission": mission or repository, "id": f"{delivery}:{number}"} | change
        subject = "gate" if "gate" in change else "name"
        yield event | {subject: repository + change[subject], "blocking": blocking}


def _pull_request(name: str, payload: Any) -> Iterator[Fields]:
    pull, action = dig(payload, "pull_request"), text_at(payload, "action")
    if dig(pull, "number") is None:
        return
    gate = {"gate": f"#{pull['number']}", "kind": "review", "agent": text_at(pull, "user", "login")}
    asked = _name(dig(payload, "requested_reviewer") or dig(payload, "requested_team"))
    pending = [
        _name(each) for key in ("requested_reviewers", "requested_teams") for each in objects_at(pull, key)
    ]
    match name, action:
        case "pull_request", "review_requested" | "ready_for_review" | "reopened":
            if (asked or pending) and not pull.get("draft") and pull.get("state") != "closed":
                yield gate | {"state": "opened", "waits_on": asked or pending[0]}
        case "pull_request", "review_request_removed":
            if set(pending) <= {asked}:
                yield gate | {"state": "closed", "outcome": "cancelled"}
        case "pull_request", "closed" | "converted_to_draft":
            # An approval has closed the gate already, so this ends only a wait that got no verdict.
            yield gate | {"state": "closed", "outcome": "cancelled"}
        case "pull_request_review", "submitted":
            if outcome := _VERDICTS.get(text_at(payload, "review", "state").lower()):
                yield gate | {"state": "closed", "outcome": outcome}
        case "pull_request_review", "dismissed":
            # Nobody waits until a review is asked for again.
            yield {"type": "marker", "name": f"{gate['gate']}: review dismissed"}


def _deployment(name: str, payload: Any) -> Iterator[Fields]:
    action = text_at(payload, "action")
    if name == "deployment_status":
        # The only word of a run that was cancelled while it waited.
        if text_at(payload, "deployment_status", "state") in ("error", "failure", "inactive"):
            environment = text_at(payload, "deployment", "environment")
            yield _deployment_gate(payload, None, environment) | {"state": "closed", "outcome": "cancelled"}
    elif name == "deployment_review" and action == "requested":
        reviewers = objects_at(payload, "reviewers")
        yield _deployment_gate(payload, dig(payload, "workflow_job_run"), text_at(payload, "environment")) | {
            "state": "opened",
            "agent": text_at(payload, "requestor", "login"),
            "waits_on": _name(reviewers[0].get("reviewer")) if reviewers else None,
        }
    elif name == "deployment_review" and action in _VERDICTS:
        jobs = objects_at(payload, "workflow_job_runs") or [dig(payload, "workflow_job_run")]
        for environment, job in {text_at(job, "environment"): job for job in jobs}.items():
            yield _deployment_gate(payload, job, environment) | {"state": "closed", "outcome": action}


def _deployment_gate(payload: Any, job: Any, environment: str) -> Fields:
    in_link = re.search(r"/runs/(\d+)", text_at(job, "html_url"))  # `workflow_run` may be null
    run = dig(payload, "workflow_run", "id") or (in_link[1] if in_link else "?")
    return {"gate": f" run {run} to {environment}", "kind": "deployment"}


def _name(reviewer: Any) -> str:
    return text_at(reviewer, "login") or text_at(reviewer, "slug") or text_at(reviewer, "name")
