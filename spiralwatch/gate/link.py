"""The gate's line to the service: proposals, and the reports that the journal has queued."""

import asyncio
import contextlib
import logging
from pathlib import Path
from typing import TypeVar

import aiohttp
import msgspec
import yarl

from spiralwatch import limits
from spiralwatch.errors import SpiralwatchError
from spiralwatch.gate.journal import Journal
from spiralwatch.guard.protocol import (
    ADDITIONS_PATH,
    PROPOSALS_PATH,
    WRITES_PATH,
    Proposal,
    Report,
    ReportReceipt,
    Verdict,
    Write,
    check_name,
)
from spiralwatch.settings import BadSettings
from spiralwatch.text import excerpt

log = logging.getLogger(__name__)
T = TypeVar("T")
_ANSWER_SECONDS = 10
_MOST_UNREPORTED = 30  # that go along with a proposal
_BATCH_SECONDS = 0.15


class NoAnswer(SpiralwatchError):
    """The service may answer later."""


class Refused(SpiralwatchError):
    """The service will never take this."""


class _Problem(msgspec.Struct):
    detail: str


def service_url(url: str) -> yarl.URL:
    with contextlib.suppress(ValueError):
        address = yarl.URL(url.strip() if "://" in url else f"http://{url.strip()}")
        if address.scheme in ("http", "https") and address.host:
            return address.with_user(None).with_query(None).with_path(address.path.rstrip("/"))
    raise BadSettings("the gate needs the service's HTTP address, such as http://127.0.0.1:8471")


class Link:
    def __init__(self, url: yarl.URL, token: str | None, mission: str, journal: Journal) -> None:
        if token and not (token.isascii() and token.isprintable()):
            raise BadSettings("the service's token holds a character that an HTTP header cannot carry")
        self.name, self._mission, self._journal = str(url).rstrip("/"), mission, journal
        self.queued = asyncio.Event()
        # aiohttp, because httpx would spend a tenth of the gate's time on each request.
        self._http = aiohttp.ClientSession(
            headers={"content-type": "application/json"}
            | ({"authorization": f"Bearer {token}"} if token else {}),
            timeout=aiohttp.ClientTimeout(_ANSWER_SECONDS),
            connector=aiohttp.TCPConnector(
                keepalive_timeout=2
            ),  # the service closes idle connections after 5 s
        )

    async def are_news(self, additions: Write) -> bool:
        return await self._post(ADDITIONS_PATH, await self._proposal(additions, as_person=False), bool)

    async def propose(self, write: Write, *, as_person: bool) -> Verdict:
        return await self._post(PROPOSALS_PATH, await self._proposal(write, as_person=as_person), Verdict)

    async def report(self) -> None:
        """All that is queued. Several gates may do this at once: each starts at the oldest, and copies are ignored."""
        more = True
        while more:
            batch, more = self._journal.unreported()
            if batch:
                await self._report(batch)

    async def report_soon(self, seconds: float) -> None:
        """After a write has been queued, or that long without one, which picks up after other gates."""
        await asyncio.sleep(_BATCH_SECONDS)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.queued.wait(), seconds)
        self.queued.clear()
        await self.report()

    async def close(self) -> None:
        await self._http.close()

    async def _proposal(self, write: Write, *, as_person: bool) -> Proposal:
        """Writes that are not reported yet go along, so that the verdict knows of them without waiting."""
        for change in write.changes:
            check_name(change.slot, "a slot's name", limits.SLOT_CHARS)
        batch, more = self._journal.unreported()
        if more or len(batch) > _MOST_UNREPORTED:
            await self.report()
            batch = {}
        return Proposal(self._mission, write, list(batch.values()), as_person)

    async def _report(self, batch: dict[Path, Write]) -> None:
        try:
            receipt = await self._post(
                WRITES_PATH, Report(self._mission, list(batch.values())), ReportReceipt
            )
        except Refused as refusal:
            for path, write in batch.items():
                if len(batch) == 1:
                    self._journal.set_aside(path, str(refusal))
                else:
                    await self._report({path: write})
            return
        for cause in receipt.refused:
            log.error("the service did not store a write: %s", excerpt(cause, 400))
        for path in batch:
            path.unlink(missing_ok=True)

    async def _post(self, path: str, message: object, answer_type: type[T]) -> T:
        try:
            request = self._http.post(
                self.name + path, data=msgspec.json.encode(message), allow_redirects=False
            )
            async with request as response:
                status, body = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise NoAnswer(f"spiralwatch does not answer at {self.name} ({type(error).__name__})") from None
        try:
            if status == 200:
                return msgspec.json.decode(body, type=answer_type)
            detail = excerpt(msgspec.json.decode(body, type=_Problem).detail, 400)
        except ValueError:
            detail = "and not as spiralwatch does"
        if status in (413, 422):
            raise Refused("it is too large" if status == 413 else detail)
        if status == 401:
            detail = "so the gate needs a valid token: set SPIRALWATCH_AGENT_TOKEN"
        raise NoAnswer(f"{self.name} answered {status}, {detail}")
