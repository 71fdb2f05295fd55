"""Reading missions: their health, and the evidence behind it."""

import itertools
from dataclasses import dataclass

from fastapi import Response
from fastapi.responses import StreamingResponse

from spiralwatch.api.access import router_for
from spiralwatch.api.parameters import AlertId, Before, Limit, MissionName
from spiralwatch.api.responses import NOT_FOUND, Json
from spiralwatch.api.service import ServiceDep
from spiralwatch.detectors.timeline import Point
from spiralwatch.health.evidence import Evidence, LedgerPage, PostPage, SlotHistory
from spiralwatch.health.ledger import ledger_csv
from spiralwatch.health.reader import PostFilter
from spiralwatch.health.summary import FleetPage, Summary
from spiralwatch.pipeline import actions

fleet = router_for("read", tags=["missions"])
router = router_for("read", tags=["missions"], prefix="/v1/missions/{mission:name}")
router.responses |= NOT_FOUND
routers = [fleet, router]


@dataclass
class Timeline:
    points: list[Point]


@fleet.get("/v1/missions", response_model=FleetPage)
def list_missions(service: ServiceDep, limit: Limit = 50, cursor: str | None = None) -> Json:
    """Worst first. Pass `next` as `cursor` for more."""
    return Json(service.reader.fleet(limit, cursor))


@router.get("/health", response_model=Summary)
def health(service: ServiceDep, mission: MissionName) -> Json:
    return Json(service.reader.summary(mission))


@router.get("/timeline", response_model=Timeline)
def timeline(service: ServiceDep, mission: MissionName) -> Json:
    """The rolling share over the whole mission, in at most 160 points."""
    return Json(Timeline(service.reader.timeline(mission)))


@router.get("/posts", response_model=PostPage)
def posts(
    service: ServiceDep,
    mission: MissionName,
    only: PostFilter = "all",
    limit: Limit = 50,
    before: Before = None,
) -> Json:
    """Latest first, each with its verdict."""
    return Json(service.reader.posts(mission, only, limit, before))


@router.get("/alerts/{alert}/evidence", response_model=Evidence)
def evidence(service: ServiceDep, mission: MissionName, alert: AlertId) -> Json:
    """The posts or writes behind an alert."""
    return Json(service.reader.evidence(mission, alert))


@router.get("/slot", response_model=SlotHistory)
def slot(service: ServiceDep, mission: MissionName, name: str) -> Json:
    """The latest values of a slot."""
    return Json(service.reader.slot(mission, name))


@router.get("/concessions", response_model=LedgerPage)
def concessions(service: ServiceDep, mission: MissionName, limit: Limit = 50, before: Before = None) -> Json:
    """The concession ledger, latest first."""
    return Json(service.reader.ledger(mission, limit, before))


@router.get("/concessions.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def concessions_csv(service: ServiceDep, mission: MissionName) -> Response:
    """The whole ledger, for a spreadsheet."""
    headers = {"Content-Disposition": 'attachment; filename="concessions.csv"'}
    parts = ledger_csv(service.reader, mission)
    return StreamingResponse(itertools.chain([next(parts)], parts), media_type="text/csv", headers=headers)


@router.get("/events", response_class=Response, responses={200: {"content": {"application/x-ndjson": {}}}})
def export(service: ServiceDep, mission: MissionName) -> Response:
    """The mission's log, as events that `spiralwatch analyze` reads."""
    parts = actions.export(service.reader, mission)  # the first is taken here, while a 404 can still be sent
    return StreamingResponse(itertools.chain([next(parts)], parts), media_type="application/x-ndjson")
