"""The pages that show the fleet, a mission, its evidence, and comparisons."""

from typing import Annotated

from fastapi import Query, Request, Response

from spiralwatch.api.html import page, page_router
from spiralwatch.api.parameters import Before
from spiralwatch.api.service import ServiceDep
from spiralwatch.health.evidence import PostPage
from spiralwatch.health.reader import NotFound, PostFilter
from spiralwatch.pages.mission import AMPLE, memory_view, mission_view
from spiralwatch.pages.render import compile_templates

router = page_router("read")
routers = [router]
compile_templates()

_MISSIONS, _POSTS, _CONCESSIONS, _EARLIER_POSTS = 25, 25, 10, 5  # on a page
Number = Annotated[int, Query(ge=1, le=2**53)]


@router.get("/")
def fleet(request: Request, service: ServiceDep, cursor: str | None = None) -> Response:
    return page(
        request,
        "fleet",
        page=service.reader.fleet(_MISSIONS, cursor),
        counts=service.reader.counts(),
        cursor=cursor,
        base_url=service.settings.base_url,
        has_token=service.settings.token is not None,
    )


@router.get("/missions/")  # with the name in the query
@router.get("/missions/{name:name}")
def mission(
    request: Request, service: ServiceDep, name: str, before: Before = None, concessions_before: Before = None
) -> Response:
    view = mission_view(service.reader, name, posts_before=before, concessions_before=concessions_before)
    return page(request, "mission", view=view)


@router.get("/posts")
def posts(
    request: Request, service: ServiceDep, mission: str, only: PostFilter = "all", before: Before = None
) -> Response:
    summary, found = service.reader.summary(mission), service.reader.posts(mission, only, _POSTS, before)
    return page(request, "posts", summary=summary, page=found, only=only, before=before)


@router.get("/post")
def post(request: Request, service: ServiceDep, mission: str, seq: Number) -> Response:
    found = service.reader.posts(mission, "all", 1 + _EARLIER_POSTS, seq + 1)
    if not found.posts or found.posts[0].seq != seq:
        raise NotFound("the mission has no such post")
    earlier = PostPage(found.posts[1:], found.next)
    return page(
        request, "post", summary=service.reader.summary(mission), post=found.posts[0], earlier=earlier
    )


@router.get("/concessions")
def concessions(request: Request, service: ServiceDep, mission: str, before: Before = None) -> Response:
    summary, found = service.reader.summary(mission), service.reader.ledger(mission, _CONCESSIONS, before)
    return page(request, "concessions", summary=summary, page=found, before=before)


@router.get("/alert")
def alert(request: Request, service: ServiceDep, mission: str, id: Number) -> Response:
    summary = service.reader.summary(mission)
    if (found := next((alert for alert in summary.alerts if alert.id == id), None)) is None:
        raise NotFound(f"alert {id} is not among the mission's latest")
    return page(request, "alert", summary=summary, alert=found, evidence=service.reader.evidence(mission, id))


@router.get("/memory")
def memory(request: Request, service: ServiceDep, mission: str) -> Response:
    return page(request, "memory", memory=memory_view(service.reader, service.reader.summary(mission), AMPLE))


@router.get("/slot")
def slot(request: Request, service: ServiceDep, mission: str, name: str) -> Response:
    return page(
        request, "slot", summary=service.reader.summary(mission), history=service.reader.slot(mission, name)
    )


@router.get("/compare")
def compare(
    request: Request,
    service: ServiceDep,
    a: str | None = None,
    b: str | None = None,
    label: str | None = None,
    cursor: str | None = None,
) -> Response:
    reader = service.reader
    if a and b:
        return page(request, "compare", comparison=reader.compare(a, b))
    grouping = reader.groups(label or "")
    if label:
        return page(request, "groups", grouping=grouping)
    found = reader.fleet(_MISSIONS, cursor)
    return page(
        request, "choose", a=a or None, b=b or None, page=found, cursor=cursor, labels=grouping.labels
    )
