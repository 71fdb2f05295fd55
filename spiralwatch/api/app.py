"""The FastAPI application."""

import importlib
import pkgutil
from collections.abc import Callable, Coroutine
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spiralwatch import limits
from spiralwatch.api import routes
from spiralwatch.api.html import problem_page
from spiralwatch.api.responses import Json, Problem
from spiralwatch.api.service import Service
from spiralwatch.events import BadEvent
from spiralwatch.health.reader import BadCursor, NotFound
from spiralwatch.store.database import Unavailable


class _AnyName(PathConvertor):
    regex = r"[\s\S]+"  # line ends too


register_url_convertor("name", _AnyName())


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="spiralwatch",
        version=version("spiralwatch"),
        lifespan=lambda _app: service.running(),
        openapi_url=None,  # served behind the same guard as the rest
        redirect_slashes=False,
        exception_handlers={
            404: _no_route,
            NotFound: _answer(404),
            BadCursor: _answer(422),
            BadEvent: _answer(422),
            Unavailable: _unavailable,
            RequestValidationError: _invalid,
        },
        responses={422: {"model": Problem}},
    )
    app.state.service = service
    app.add_middleware(_BodyLimit)
    for module in pkgutil.iter_modules(routes.__path__):
        for router in importlib.import_module(f"{routes.__name__}.{module.name}").routers:
            app.include_router(router)
    return app


def _answer(status: int) -> Callable[[Request, Exception], Coroutine[Any, Any, Response]]:
    async def answer(_request: Request, problem: Exception) -> Response:
        return Json(Problem(str(problem)), status)

    return answer


async def _no_route(request: Request, problem: HTTPException) -> Response:
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
        return problem_page(request, 404, "there is no page at this address")
    return Json(Problem(problem.detail), 404)


async def _unavailable(_request: Request, problem: Unavailable) -> Response:
    # `Retry-After` tells a sender that nothing was committed, so that even events with no id may be sent again.
    return Json(Problem(str(problem)), 503, None if problem.uncertain else {"Retry-After": "1"})


async def _invalid(_request: Request, error: RequestValidationError) -> Response:
    causes = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
    return Json(Problem("; ".join(causes).encode(errors="replace").decode()), 422)


class _BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited() -> Message:
            nonlocal received
            if int(dict(scope["headers"]).get(b"content-length", 0)) <= limits.REQUEST_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limits.REQUEST_BYTES:
                    return message
            raise HTTPException(
                413, f"the request is larger than the limit of {limits.REQUEST_BYTES:,} bytes"
            )

        await self._app(scope, limited if scope["type"] == "http" else receive, send)
