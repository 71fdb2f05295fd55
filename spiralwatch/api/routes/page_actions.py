"""What the pages' buttons do. Each answers with the way back, so that it works with no script."""

import contextlib
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Form, Query, Response
from fastapi.responses import RedirectResponse

from spiralwatch.alerts.notification import mission_path
from spiralwatch.api.html import page_router
from spiralwatch.api.service import Service, ServiceDep
from spiralwatch.classify.reading import Revision
from spiralwatch.events import BadEvent
from spiralwatch.events.clean import to_event
from spiralwatch.guard import decisions
from spiralwatch.health.reader import NotFound, no_such_mission
from spiralwatch.pages.links import local_or
from spiralwatch.pipeline import actions

router = page_router("operate")
routers = [router]


@dataclass
class _Target:
    mission: str
    next: str = ""

    def way_back(self) -> Response:
        return RedirectResponse(local_or(self.next, mission_path(self.mission)), 303)


Target = Annotated[_Target, Depends()]


@router.post("/actions/acknowledge")
def acknowledge(service: ServiceDep, target: Target, alert: Annotated[list[int], Query()]) -> Response:
    """Only the alerts that the page showed: one that has fired since must still reach somebody."""
    _require(service, target)
    for alert_id in alert:
        with contextlib.suppress(NotFound):  # it has resolved since
            actions.acknowledge(service.pipeline, target.mission, alert_id)
    return target.way_back()


@router.post("/actions/silence")
def silence(
    service: ServiceDep,
    target: Target,
    minutes: Annotated[float, Form(ge=0, le=actions.LONGEST_SILENCE_MINUTES)],
) -> Response:
    _require(service, target)
    actions.silence(service.pipeline, target.mission, minutes)
    return target.way_back()


@router.post("/actions/label")
def label(
    service: ServiceDep,
    target: Target,
    post: str,
    revision: Annotated[Revision | None, Form()] = None,
    concession: Annotated[bool | None, Form()] = None,
    warranted: Annotated[bool | None, Form()] = None,
) -> Response:
    return _send(
        service,
        target,
        type="label",
        post=post,
        revision=revision,
        concession=concession,
        warranted=warranted,
    )


@router.post("/actions/slot")
def decide_slot(
    service: ServiceDep,
    target: Target,
    slot: str,
    state: Annotated[Literal["accepted", "exempted", "watched", "unlocked"], Form()],
) -> Response:
    return _send(service, target, type="slot", slot=slot, state=state)


@router.post("/actions/approve")
def approve(service: ServiceDep, target: Target, slot: str, hold: str) -> Response:
    _require(service, target)
    decisions.approve(service.pipeline, target.mission, slot, hold)
    return target.way_back()


def _require(service: Service, target: _Target) -> None:
    """A button on an old page must not bring a deleted mission back."""
    if not service.reader.has(target.mission):
        raise no_such_mission(target.mission)


def _send(service: Service, target: _Target, **fields: object) -> Response:
    _require(service, target)
    receipt = service.pipeline.ingest([to_event({"mission": target.mission, **fields})], "operator")
    if receipt.rejected:
        raise BadEvent(receipt.rejected[0].error)
    return target.way_back()
