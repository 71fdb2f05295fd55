"""Events in."""

import itertools
from dataclasses import dataclass
from typing import Any, get_args

import anyio
import msgspec
from fastapi import HTTPException, Request

from spiralwatch import limits
from spiralwatch.api.access import router_for
from spiralwatch.api.responses import Json, Problem
from spiralwatch.api.service import ServiceDep
from spiralwatch.events import BadEvent, Event, Label, SlotChange
from spiralwatch.events.documents import TooLarge, decode_event, split_body
from spiralwatch.pipeline import Receipt

router = router_for("send", tags=["events"])
routers = [router]

_INLINE_BYTES = 64 * 2**10  # larger bodies are decoded off the event loop


class _OperatorOnly(BadEvent):
    pass


@dataclass
class Refusal(Receipt):
    detail: str = ""


def _request_body() -> dict[str, Any]:
    _refs, schemas = msgspec.json.schema_components(get_args(Event))
    time = {
        "anyOf": [
            {"type": "string", "format": "date-time"},
            {"type": "number", "minimum": 0},
            {"type": "null"},
        ]
    }
    event = {
        "anyOf": [schema | {"properties": schema["properties"] | {"ts": time}} for schema in schemas.values()]
    }
    content = {
        "application/json": {"schema": {"anyOf": [event, {"type": "array", "items": event, "minItems": 1}]}},
        "application/x-ndjson": {"schema": {"type": "string"}},
    }
    return {"requestBody": {"required": True, "content": content}}


@router.post(
    "/v1/events",
    response_model=Receipt,
    responses={403: {"model": Problem}, 413: {"model": Problem}, 422: {"model": Refusal}},
    openapi_extra=_request_body(),
)
async def post_events(request: Request, service: ServiceDep) -> Json:
    """An object, an array or JSON Lines. The answer comes once the events are durable."""
    body, from_agents = await request.body(), request.state.role == "agent"
    if len(body) <= _INLINE_BYTES:
        items = _decode(body, from_agents)
    else:
        items = await anyio.to_thread.run_sync(_decode, body, from_agents)
    receipt = await service.ingest(items, "http")
    if receipt.accepted or receipt.duplicates:
        return Json(receipt)
    detail = f"no event was valid: {receipt.rejected[0].error}" if items else "the request holds no event"
    kinds = {type(item) for item in items}
    status = 403 if kinds == {_OperatorOnly} else 413 if kinds == {TooLarge} else 422
    return Json(Refusal(rejected=receipt.rejected, detail=detail), status)


def _decode(body: bytes, from_agents: bool) -> list[Event | BadEvent]:
    pieces = list(itertools.islice(split_body(body), limits.REQUEST_EVENTS + 1))
    if len(pieces) > limits.REQUEST_EVENTS:
        raise HTTPException(413, f"the request holds more than the limit of {limits.REQUEST_EVENTS:,} events")
    items = [decode_event(piece) for piece in pieces]
    if from_agents:
        refusal = _OperatorOnly("the agents' token may not send `label` or `slot` events")
        return [refusal if isinstance(item, Label | SlotChange) else item for item in items]
    return items
