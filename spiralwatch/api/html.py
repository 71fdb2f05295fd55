"""Answers that are pages: their headers, and problems as pages too."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from spiralwatch.api.access import SESSION_COOKIE, Need, router_for
from spiralwatch.events import BadEvent
from spiralwatch.health.reader import BadCursor, NotFound
from spiralwatch.pages.render import POLICY, Viewer, render
from spiralwatch.store.database import Unavailable

_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",  # a page from a cache could show a mission as healthy
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a browser's own forms would have no origin
    "X-Content-Type-Options": "nosniff",
}
_TITLES = {401: "You are signed out", 403: "Not allowed", 404: "Not found", 503: "The database is down"}


def page(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    role = getattr(request.state, "role", None)
    here = request.scope["raw_path"] + (b"?" + request.scope["query_string"]).removesuffix(b"?")
    has_session = (
        role is not None and request.app.state.service.settings.token and SESSION_COOKIE in request.cookies
    )
    viewer = Viewer(here.decode("latin-1"), operates=role == "operator", signed_in=bool(has_session))
    body = render(template, viewer, **context).encode()
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(body).hexdigest()[:32]}"'}
    if status == 200 and request.headers.get("if-none-match", "").removeprefix("W/") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return HTMLResponse(body, status, headers)


def problem_page(request: Request, status: int, detail: str) -> Response:
    context: dict[str, object] = {"live": True} if status == 503 and request.method == "GET" else {}
    title = _TITLES.get(status, "That cannot be done")
    return page(request, "problem", status, status=status, title=title, detail=detail, **context)


def page_router(need: Need) -> APIRouter:
    """A guarded router whose refusals and failures are pages."""
    router = router_for(need, pages=True)
    guarded: Any = router.route_class

    class PageRoute(guarded):  # type: ignore[misc]
        def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:
            handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

            async def answer(request: Request) -> Response:
                try:
                    return await handle(request)
                except NotFound as problem:
                    return problem_page(request, 404, str(problem))
                except Unavailable as problem:
                    return problem_page(request, 503, str(problem))
                except (BadCursor, BadEvent) as problem:
                    return problem_page(request, 422, str(problem))
                except RequestValidationError as invalid:
                    causes = (f"“{cause['loc'][1]}”: {cause['msg']}" for cause in invalid.errors())
                    return problem_page(request, 422, "; ".join(causes))
                except HTTPException as refusal:
                    detail = (
                        "sign in again, as nothing was done" if refusal.status_code == 401 else refusal.detail
                    )
                    refused = problem_page(request, refusal.status_code, detail)
                    refused.headers.update(refusal.headers or {})
                    return refused

            return answer

    router.route_class = PageRoute
    return router
