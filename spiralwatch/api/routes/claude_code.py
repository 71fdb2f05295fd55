"""Claude Code's hooks. A tool call waits for the answer, so that comes first, and the storing after it."""

import asyncio
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import tenacity
from fastapi import BackgroundTasks, Request, Response

from spiralwatch.api.access import router_for
from spiralwatch.api.service import ServiceDep
from spiralwatch.events import BadEvent, Event
from spiralwatch.events.clean import to_event
from spiralwatch.ingest.claude_code import hooks, live
from spiralwatch.pipeline import Pipeline
from spiralwatch.store.database import Unavailable
from spiralwatch.text import printable

log = logging.getLogger(__name__)
router = router_for("send", tags=["sources"])
routers = [router]

_PATIENCE_SECONDS = 60  # with a database that is down; Claude Code never sends a hook again
_room = threading.Semaphore(5000)
_in_order = ThreadPoolExecutor(1, "claude-code")


@router.post(hooks.PATH, status_code=204)
async def claude_code_hook(
    request: Request, service: ServiceDep, afterwards: BackgroundTasks, mission: str | None = None
) -> Response:
    """Takes a hook's JSON. The answer is always empty, since anything in it could decide the tool call."""
    pipeline, body = service.pipeline, await request.body()
    try:
        events = [to_event(each) for each in hooks.to_events(hooks.parse(body), mission, pipeline.clock())]
        if events and not _room.acquire(blocking=False):
            raise BadEvent("too many are waiting for the database")
    except BadEvent as problem:
        _drop(pipeline, problem)
    else:
        if events:
            stored = _in_order.submit(_store, pipeline, events, time.monotonic() + _PATIENCE_SECONDS)
            afterwards.add_task(asyncio.wait, [asyncio.wrap_future(stored)])  # so that a shutdown waits too
    return Response(status_code=204)


def _store(pipeline: Pipeline, events: list[Event], deadline: float) -> None:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_fixed(1),
        stop=lambda _attempt: time.monotonic() > deadline,
        reraise=True,
    )
    try:
        retrying(live.store, pipeline, events)
    except (BadEvent, Unavailable) as problem:
        _drop(pipeline, problem)
    finally:
        _room.release()


def _drop(pipeline: Pipeline, cause: Exception) -> None:
    pipeline.telemetry.rejected.labels("claude_code").inc()
    log.warning("dropped a Claude Code hook: %s", printable(str(cause)))
