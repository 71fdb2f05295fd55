"""Trading a token for a session cookie, and giving the cookie up."""

from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from spiralwatch.api.access import SESSION_COOKIE, SESSION_SECONDS, role_of_token, session_for
from spiralwatch.api.html import page, page_router
from spiralwatch.api.service import ServiceDep
from spiralwatch.pages.links import local_or

anyone, signed_in = page_router("nothing"), page_router("read")
routers = [anyone, signed_in]


@anyone.get("/login")
def form(request: Request, service: ServiceDep, next: str = "/") -> Response:
    if service.settings.token is None:
        return RedirectResponse(local_or(next, "/"), 303)
    return page(request, "login", next=next, problem=None)


@anyone.post("/login")
def sign_in(
    request: Request, service: ServiceDep, token: Annotated[str, Form()] = "", next: str = "/"
) -> Response:
    role = role_of_token(service.settings, token.strip())
    if role is None or role == "agent":
        problem = "The agents' token only sends events." if role else "That is not a token of this service."
        return page(request, "login", 403, next=next, problem=problem)
    # Behind a proxy that ends TLS, only the browser's `Origin` may tell.
    is_https = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    answer = RedirectResponse(local_or(next, "/"), 303)
    session = session_for(service.settings, role)
    answer.set_cookie(
        SESSION_COOKIE, session, SESSION_SECONDS, secure=is_https, httponly=True, samesite="lax"
    )
    return answer


@signed_in.post("/logout")
def sign_out() -> Response:
    answer = RedirectResponse("/login", 303)
    answer.delete_cookie(SESSION_COOKIE, httponly=True)
    return answer
