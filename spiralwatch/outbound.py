"""Posting JSON to somebody else's server, whose address may be a password."""

import asyncio
import contextlib
import email.utils
import logging
import time
from collections.abc import Mapping
from typing import NamedTuple

import httpx

from spiralwatch.errors import SpiralwatchError

_MOST_BYTES = 1 << 20
_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "spiralwatch"}

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that, it logs each URL


class NoAnswer(SpiralwatchError):
    """The message holds no part of the address."""


class Answer(NamedTuple):
    status: int
    body: bytes  # its start, where it was long or slow
    retry_after_seconds: float

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def __str__(self) -> str:
        """Without the body, which may repeat the address or a key."""
        return f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()


class Endpoint(contextlib.AsyncExitStack):
    """Follows no redirect. The timeout is for the whole exchange."""

    def __init__(self, url: str, timeout_seconds: float) -> None:
        super().__init__()
        self._url, self._timeout_seconds = httpx.URL(url), timeout_seconds
        self._http = httpx.AsyncClient(
            headers=_HEADERS,
            timeout=None,
            limits=httpx.Limits(max_keepalive_connections=10, keepalive_expiry=2),
            # A proxy from the environment cannot reach our loopback.
            trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1") or self._url.scheme == "https",
        )
        self.push_async_callback(self._http.aclose)

    async def post(self, body: bytes, headers: Mapping[str, str]) -> Answer:
        response, received = None, bytearray()
        try:
            async with (
                asyncio.timeout(self._timeout_seconds),
                self._http.stream("POST", self._url, content=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_raw():
                    received += chunk
                    if len(received) > _MOST_BYTES:
                        break
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            if response is None:
                raise NoAnswer(self._cause(error)) from None
        assert response
        return Answer(
            response.status_code, bytes(received), _seconds(response.headers.get("retry-after", ""))
        )

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer within {self._timeout_seconds:g} s"
        if "[SSL" in str(error):
            return "no TLS connection" + ": its certificate is not trusted" * ("CERTIFICATE" in str(error))
        if isinstance(error, httpx.ConnectError):
            return "no connection: the host is unknown, or nothing listens there"
        return f"no answer ({type(error).__name__})"


def under(base_url: object, path: str) -> str:
    """The path below a base URL, which users may have written with some of that path already."""
    url = httpx.URL(str(base_url))
    base = url.path.rstrip("/")
    written = path
    while not base.endswith(written):
        written = written.rpartition("/")[0]
    return str(url.copy_with(path=base.removesuffix(written) + path))


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
