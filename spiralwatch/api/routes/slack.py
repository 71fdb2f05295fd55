"""Slack's Events API."""

import logging

import anyio
from fastapi import HTTPException, Request

from spiralwatch.api.access import router_for
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.events import BadEvent
from spiralwatch.events.documents import parse_json
from spiralwatch.ingest import slack_events
from spiralwatch.ingest.records import dig, text_at
from spiralwatch.ingest.signatures import is_from_slack

log = logging.getLogger(__name__)
router = router_for("signature", tags=["sources"])
routers = [router]


@router.post("/v1/hooks/slack", response_model=dict[str, str], responses=NOT_FOUND)
async def slack_event(request: Request, service: ServiceDep, mission: str | None = None) -> Json:
    """Takes Slack's signed JSON. Off until `slack_signing_secret` is set."""
    pipeline, secret = service.pipeline, service.settings.slack_signing_secret
    if not secret:
        raise HTTPException(404, "Slack is off: set SPIRALWATCH_SLACK_SIGNING_SECRET")
    body = await request.body()
    timestamp, signature = (
        request.headers.get(f"x-slack-{name}", "") for name in ("request-timestamp", "signature")
    )
    if not is_from_slack(secret.get_secret_value(), body, timestamp, signature, pipeline.clock()):
        raise HTTPException(401, "the signature is wrong, or more than five minutes old")
    payload = parse_json(body)
    match text_at(payload, "type"):
        case "url_verification":
            return Json({"challenge": text_at(payload, "challenge")})
        case "app_rate_limited":
            log.warning("Slack is dropping events: the app is past its limit of 30,000 an hour")
        case "event_callback":
            try:
                await anyio.to_thread.run_sync(slack_events.store, pipeline, dig(payload, "event"), mission)
            except BadEvent as problem:
                # An error would bring the same event three more times, and many would switch the app off.
                pipeline.telemetry.rejected.labels("slack").inc()
                log.warning("dropped a Slack event: %s", problem)
                return Json({"rejected": str(problem)})
    return Json({})
