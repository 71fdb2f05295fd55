"""The monitor's own state: probes, metrics, dead letters and the API's description."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import Request, Response
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from spiralwatch.api.access import router_for
from spiralwatch.api.metrics import StoredMetrics
from spiralwatch.api.parameters import Before, Limit
from spiralwatch.api.responses import Json, Problem
from spiralwatch.api.service import ServiceDep
from spiralwatch.events.times import to_datetime
from spiralwatch.store import reads

probes = router_for("nothing", tags=["monitor"])
router = router_for("read", tags=["monitor"])
routers = [probes, router]


@dataclass
class Probe:
    status: str


@dataclass
class DeadLetter:
    id: int
    origin: str
    at: datetime
    error: str
    payload: str


@dataclass
class DeadLetterPage:
    dead_letters: list[DeadLetter]
    next: int | None


@probes.get("/healthz", response_model=Probe)
async def alive() -> Json:
    """The process answers."""
    return Json(Probe("alive"))


@probes.get("/readyz", response_model=Probe)
def ready(service: ServiceDep) -> Json:
    """The database takes writes and, where Kafka is configured, the worker is in its group."""
    # Anyone may ask, so the cause is named and its details are left to the log.
    if not service.pipeline.is_writable():
        return Json(Problem("the database is unavailable"), 503)
    if service.pipeline.telemetry.kafka_connected is False:
        return Json(Problem("not connected to Kafka"), 503)
    return Json(Probe("ready"))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: ServiceDep) -> Response:
    """Prometheus's text format."""
    text = generate_latest(StoredMetrics(service)) + generate_latest(service.pipeline.telemetry.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/dead-letters", response_model=DeadLetterPage)
def dead_letters(service: ServiceDep, limit: Limit = 50, before: Before = None) -> Json:
    """Kafka records that were refused, latest first."""
    with service.pipeline.database.read() as connection:
        rows = reads.latest_dead_letters(connection, limit + 1, before)
    letters = [
        DeadLetter(row.id, row.origin, to_datetime(row.at), row.error, row.payload.decode(errors="replace"))
        for row in rows[:limit]
    ]
    return Json(DeadLetterPage(letters, letters[-1].id if len(rows) > limit else None))


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Json:
    return Json(request.app.openapi())
