"""Who may do what. Every route says what it needs, and that is checked before its body is read."""

import hashlib
import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal
from urllib.parse import quote, urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import SecretStr

from spiralwatch.api.responses import Problem
from spiralwatch.settings import BadSettings, Settings

Role = Literal["operator", "agent", "reader"]
# "nothing" is for the probes and the sign-in. A "signature" route checks its sender's signature itself.
Need = Literal["nothing", "signature", "send", "read", "operate"]

SESSION_COOKIE = "spiralwatch_session"
SESSION_SECONDS = 30 * 86400
_ALLOWED: dict[Need, tuple[Role, ...]] = {
    "send": ("operator", "agent"),
    "read": ("operator", "reader"),
    "operate": ("operator",),
}


def router_for(need: Need, *, pages: bool = False, **options: Any) -> APIRouter:
    """Handlers find the caller's role in `request.state.role`. `pages` sends a stranger to the sign-in."""

    class GuardedRoute(APIRoute):
        needs = need

        def get_route_handler(self) -> Callable[[Request], Any]:
            handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                try:
                    request.state.role = _admit(request, need)
                except HTTPException as refusal:
                    if pages and refusal.status_code == 401 and request.method == "GET":
                        wanted = request.scope["raw_path"].decode("latin-1") + f"?{request.url.query}".rstrip(
                            "?"
                        )
                        return RedirectResponse(f"/login?next={quote(wanted, safe='')}", 303)
                    raise
                return await handle(request)

            return guarded

    refusals: dict[int | str, dict[str, Any]] = {code: {"model": Problem} for code in (401, 403, 503)}
    return APIRouter(route_class=GuardedRoute, include_in_schema=not pages, responses=refusals, **options)


def check_settings(settings: Settings) -> None:
    tokens = [token.get_secret_value() for token in _tokens(settings).values()]
    if settings.token is None and not is_loopback(settings.host):
        raise BadSettings(
            f"refusing to listen on {settings.host or 'every address'} without a token: set SPIRALWATCH_TOKEN"
        )
    if settings.token is None and tokens:
        raise BadSettings(
            "the agents' and the reader's tokens protect nothing until SPIRALWATCH_TOKEN is set too"
        )
    if len(set(tokens)) < len(tokens):
        raise BadSettings("the operator's, the agents' and the reader's tokens must all differ")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def role_of_token(settings: Settings, presented: str) -> Role | None:
    return next(
        (role for role, token in _tokens(settings).items() if _equal(token.get_secret_value(), presented)),
        None,
    )


def session_for(settings: Settings, role: Role, expires: int | None = None) -> str:
    """A cookie's value. It is signed with the role's token, so changing the token signs everyone out."""
    claim = f"{role}.{expires or int(time.time()) + SESSION_SECONDS}"
    key = _tokens(settings)[role].get_secret_value().encode()
    return f"{claim}.{hmac.new(key, claim.encode(), hashlib.sha256).hexdigest()}"


def _admit(request: Request, need: Need) -> Role | None:
    settings: Settings = request.app.state.service.settings
    if need == "signature":
        return None
    if settings.token is None:
        # All that guards the service is that it is local, and a web page in the user's browser is local too.
        if not is_loopback(_hostname(f"//{request.headers.get('host', 'localhost')}")):
            raise HTTPException(403, "with no token set, the service answers only under a loopback name")
        _refuse_foreign_origin(request, settings)
        return "operator"
    if need == "nothing":
        return None
    scheme, _, presented = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        role = role_of_token(settings, presented.strip())
    elif role := _role_of_session(settings, request.cookies.get(SESSION_COOKIE, "")):
        _refuse_foreign_origin(request, settings)  # a browser sends the cookie whoever asks it to
    if role is None:
        raise HTTPException(401, "send a token, as `Authorization: Bearer …`", {"WWW-Authenticate": "Bearer"})
    if role not in _ALLOWED[need]:
        raise HTTPException(403, f"the {role}'s token may not {need} here")
    return role


def _refuse_foreign_origin(request: Request, settings: Settings) -> None:
    origin = request.headers.get("origin")
    own = [request.headers.get("host"), *([urlsplit(settings.base_url).netloc] if settings.token else [])]
    if origin is not None and origin.partition("://")[2] not in own:
        raise HTTPException(403, "requests from other web sites are refused")


def _role_of_session(settings: Settings, cookie: str) -> Role | None:
    name, expires, *_signature = [*cookie.split("."), "", ""]
    role = next((role for role in _tokens(settings) if role == name), None)
    if role and expires.isdecimal() and len(expires) < 12 and int(expires) > time.time():
        return role if _equal(session_for(settings, role, int(expires)), cookie) else None
    return None


def _tokens(settings: Settings) -> dict[Role, SecretStr]:
    tokens: dict[Role, SecretStr | None] = {
        "operator": settings.token,
        "agent": settings.agent_token,
        "reader": settings.reader_token,
    }
    return {role: token for role, token in tokens.items() if token}


def _equal(secret: str, presented: str) -> bool:
    return hmac.compare_digest(secret.encode(), presented.encode(errors="replace"))


def _hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
