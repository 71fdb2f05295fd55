"""The write gate: what gates ask and report, and what a person sees and decides."""

from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import msgspec
from fastapi import HTTPException, Request

from spiralwatch.api.access import router_for
from spiralwatch.api.parameters import MissionName
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.events import BadEvent
from spiralwatch.guard import decisions, desk
from spiralwatch.guard.overview import Overview, overview
from spiralwatch.guard.protocol import ADDITIONS_PATH, PROPOSALS_PATH, WRITES_PATH, Proposal, Report
from spiralwatch.pipeline import Pipeline

T = TypeVar("T")

gates = router_for("send")
gates.include_in_schema = False  # a protocol between two parts of spiralwatch, which may change with them
readers = router_for("read", tags=["write gate"], prefix="/v1/missions/{mission:name}")
operators = router_for("operate", tags=["write gate"], prefix="/v1/missions/{mission:name}")
readers.responses |= NOT_FOUND
operators.responses |= NOT_FOUND
routers = [gates, readers, operators]


@gates.post(ADDITIONS_PATH)
async def additions(request: Request, service: ServiceDep) -> Json:
    return await _answer(request, service.pipeline, Proposal, desk.are_news)


@gates.post(PROPOSALS_PATH)
async def propose(request: Request, service: ServiceDep) -> Json:
    def answer(pipeline: Pipeline, proposal: Proposal) -> Any:
        if proposal.as_person and request.state.role != "operator":
            raise HTTPException(403, "only the operator's token may write as a person")
        return desk.propose(pipeline, proposal)

    return await _answer(request, service.pipeline, Proposal, answer)


@gates.post(WRITES_PATH)
async def report(request: Request, service: ServiceDep) -> Json:
    return await _answer(request, service.pipeline, Report, desk.report)


async def _answer(
    request: Request, pipeline: Pipeline, kind: type[T], answer: Callable[[Pipeline, T], Any]
) -> Json:
    try:
        message = msgspec.json.decode(await request.body(), type=kind)
    except (ValueError, RecursionError) as error:
        raise BadEvent(f"not what a write gate sends: {error}") from None
    return Json(await anyio.to_thread.run_sync(answer, pipeline, message))


@readers.get("/guard", response_model=Overview)
def guard(service: ServiceDep, mission: MissionName) -> Json:
    """The writes that the gate stopped, and the slots that are locked or frozen."""
    return Json(overview(service.reader, mission))


@operators.post("/unlock", status_code=204)
def unlock(service: ServiceDep, mission: MissionName, slot: str, reason: str | None = None) -> None:
    """Let agents write to a locked slot again. The value that it holds stays."""
    decisions.unlock(service.pipeline, mission, slot, reason)


@operators.post("/approve", status_code=204)
def approve(service: ServiceDep, mission: MissionName, slot: str, hold: str) -> None:
    """Unlock the slot, and let a held or rejected write pass when an agent next makes it."""
    decisions.approve(service.pipeline, mission, slot, hold)


@operators.post("/freeze", status_code=204)
def freeze(service: ServiceDep, mission: MissionName, pattern: str) -> None:
    """No agent may change the slots that match, such as `reference/*`. The mission need not have begun."""
    decisions.freeze(service.pipeline, mission, pattern)


@operators.post("/unfreeze", status_code=204)
def unfreeze(service: ServiceDep, mission: MissionName, pattern: str) -> None:
    decisions.unfreeze(service.pipeline, mission, pattern)
