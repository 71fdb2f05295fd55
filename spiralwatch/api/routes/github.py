"""GitHub's webhooks."""

from urllib.parse import unquote_to_bytes

from fastapi import HTTPException, Request

from spiralwatch.api.access import router_for
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.events.clean import to_event
from spiralwatch.events.documents import parse_json
from spiralwatch.ingest import github
from spiralwatch.ingest.records import digest
from spiralwatch.ingest.signatures import is_from_github
from spiralwatch.pipeline import Receipt

router = router_for("signature", tags=["sources"])
routers = [router]


@router.post("/v1/hooks/github", response_model=Receipt, responses=NOT_FOUND)
async def github_webhook(request: Request, service: ServiceDep, mission: str | None = None) -> Json:
    """Takes GitHub's signed payloads, as JSON or as a form. Off until `github_secret` is set."""
    settings, headers = service.settings, request.headers
    if not settings.github_secret:
        raise HTTPException(404, "GitHub is off: set SPIRALWATCH_GITHUB_SECRET")
    body = await request.body()
    if not is_from_github(
        settings.github_secret.get_secret_value(), body, headers.get("x-hub-signature-256", "")
    ):
        raise HTTPException(401, "the signature is wrong")
    name = headers.get("x-github-event", "")
    if name not in github.EVENTS:
        return Json(Receipt())
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    delivery = headers.get("x-github-delivery") or digest(body)
    changes = github.to_events(name, parse_json(body), delivery, mission, settings.github_blocking)
    events = [to_event(change) for change in changes]
    return Json(await service.ingest(events, "github") if events else Receipt())
