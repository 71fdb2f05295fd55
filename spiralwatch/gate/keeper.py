"""One write from end to end: read, ask, write, report."""

import asyncio
import logging
import secrets
import time
from typing import Any, Literal

import msgspec
from mcp.types import CallToolResult, TextContent

from spiralwatch import limits
from spiralwatch.errors import SpiralwatchError
from spiralwatch.gate.backend import Backend, BackendError
from spiralwatch.gate.journal import WAIT_SECONDS, Busy, Journal
from spiralwatch.gate.layout import Layout
from spiralwatch.gate.link import Link, NoAnswer
from spiralwatch.guard.facts import by_key
from spiralwatch.guard.protocol import GATE, Change, Grounds, Verdict, Write
from spiralwatch.text import printable

log = logging.getLogger(__name__)
Mode = Literal["enforce", "observe", "person"]
_RETRY_SECONDS = 2


def refusal(text: str, outcome: str = "refused") -> CallToolResult:
    content = TextContent(type="text", text=f"spiralwatch write gate: {text}")
    return CallToolResult(content=[content], is_error=True, _meta={"spiralwatch/outcome": outcome})


class Keeper:
    def __init__(self, backend: Backend, layout: Layout, journal: Journal, link: Link, mode: Mode) -> None:
        self.backend, self.layout, self.mode = backend, layout, mode
        self._journal, self._link = journal, link
        self._under_way: set[asyncio.Task[CallToolResult]] = set()

    async def write(
        self, agent: str, tool: str, arguments: dict[str, Any], grounds: Grounds
    ) -> CallToolResult:
        """A client that gives up does not cut the write short, since the server would finish it anyway."""
        task = asyncio.create_task(self._write(agent, tool, arguments, grounds))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def keep_reporting(self) -> None:
        """For ever. Also settles the write of a gate that was killed."""
        trouble = ""
        while True:
            try:
                if self._journal.has_intent():
                    async with self._journal.turn():
                        await self._recover()
                await self._link.report_soon(_RETRY_SECONDS)
                trouble = ""
            except (SpiralwatchError, OSError) as problem:
                if trouble != (trouble := printable(str(problem))):
                    log.warning(
                        "%s; writes that were made are kept in %s until then", trouble, self._journal.queue
                    )
                await asyncio.sleep(_RETRY_SECONDS)

    async def finish(self) -> None:
        await asyncio.gather(*self._under_way, return_exceptions=True)
        try:
            await self._link.report()
        except NoAnswer as problem:
            log.warning("%s; the next gate on this memory reports what is left", problem)

    async def _write(
        self, agent: str, tool: str, arguments: dict[str, Any], grounds: Grounds
    ) -> CallToolResult:
        observing = self.mode == "observe"
        try:
            async with self._journal.turn(WAIT_SECONDS / 3 if observing else WAIT_SECONDS):
                try:
                    write, verdict = await self._ask(agent, tool, arguments, grounds)
                except (SpiralwatchError, OSError) as problem:
                    return await self._unjudged(tool, arguments, problem)
                if verdict.outcome == "pass":
                    return await self._make(write, tool, arguments, verdict)
                if verdict.amendments:
                    await self._repair(verdict.amendments)
                return refusal(verdict.message, verdict.outcome)
        except Busy as problem:
            return await self._unjudged(tool, arguments, problem)
        except (BackendError, OSError) as problem:
            return refusal(
                f"{problem}. The write may or may not have been made: read before you repeat it.", "failed"
            )

    async def _ask(
        self, agent: str, tool: str, arguments: dict[str, Any], grounds: Grounds
    ) -> tuple[Write, Verdict]:
        await self._recover()
        write = Write(_new_id(), time.time(), agent, [], grounds, observed=self.mode == "observe")
        is_cleared = await self._plan(write, tool, arguments)
        changes, verdict = write.changes, Verdict("pass")
        if changes and not (write.observed or is_cleared):
            verdict = await self._link.propose(write, as_person=self.mode == "person")
        if verdict.outcome == "pass":
            final = {change.slot: change.after for change in verdict.amendments}
            planned = (
                msgspec.structs.replace(c, after=final.get(c.slot, c.after), asked=None) for c in changes
            )
            write.changes = [change for change in planned if _is_write(change)]
            if write.changes:
                self._journal.intend(write)
        return write, verdict

    async def _plan(self, write: Write, tool: str, arguments: dict[str, Any]) -> bool:
        """Fill in the changes. True if the service has cleared them meanwhile, as additions of new facts."""
        additions = self.layout.additions(tool, arguments) if self.mode == "enforce" else []
        if not additions:
            write.changes = await self.layout.plan(self.backend, tool, arguments)
            return False
        are_news, changes = await asyncio.gather(
            self._link.are_news(msgspec.structs.replace(write, changes=additions)),
            self.layout.plan(self.backend, tool, arguments),
            return_exceptions=True,  # so that neither runs on after the turn is over
        )
        if isinstance(changes, BaseException):
            raise changes
        if isinstance(are_news, BaseException):
            raise are_news
        write.changes = changes
        # Whether a large slot can still be reported is for the service to say.
        return are_news and len(msgspec.json.encode(write)) < limits.EVENT_BYTES // 2

    async def _unjudged(self, tool: str, arguments: dict[str, Any], problem: Exception) -> CallToolResult:
        log.warning("%s could not be judged: %s", tool, printable(str(problem)))
        if self.mode == "observe":
            return await self.backend.call(tool, arguments)
        if isinstance(problem, NoAnswer | Busy):
            advice = (
                "Without that check the gate lets no write through. Reads still work; repeat this call later."
            )
            return refusal(f"Nothing was written: {problem}. {advice}", "unavailable")
        return refusal(f"Nothing was written: {problem}.")

    async def _make(
        self, write: Write, tool: str, arguments: dict[str, Any], verdict: Verdict
    ) -> CallToolResult:
        as_planned = False
        try:
            result = await self.backend.call(tool, arguments)
            if not result.is_error:
                for change in verdict.amendments:
                    await self.layout.amend(self.backend, change)
                as_planned = True
        finally:
            if write.changes:
                await self._close(write, as_planned)
        if as_planned and verdict.message:
            result.content.append(TextContent(type="text", text=f"spiralwatch write gate: {verdict.message}"))
        if as_planned and write.changes:
            result.meta = (result.meta or {}) | {"spiralwatch/write": write.id}
        return result

    async def _repair(self, changes: list[Change]) -> None:
        write = Write(
            _new_id(), time.time(), GATE, changes, Grounds("put back, as its delete began a reversal")
        )
        self._journal.intend(write)
        try:
            for change in changes:
                await self.layout.amend(self.backend, change)
        finally:
            await self._close(write, as_planned=False)

    async def _close(self, write: Write, as_planned: bool) -> None:
        """Queue what was really written. If that cannot be found out now, the intent stays for the next turn."""
        try:
            if as_planned and self.layout.is_exact:
                self._journal.confirm()
            else:
                self._journal.settle(await self._as_written(write, as_planned=as_planned))
        except (BackendError, OSError) as problem:
            log.warning("the outcome of a write is not known yet: %s", problem)
        self._link.queued.set()

    async def _recover(self) -> None:
        if self._journal.has_intent():
            write = self._journal.intent()
            self._journal.settle(write and await self._as_written(write, as_planned=False))
            self._link.queued.set()

    async def _as_written(self, write: Write, *, as_planned: bool) -> Write:
        changes = []
        for change, found in zip(
            write.changes, await self.layout.read(self.backend, write.changes), strict=True
        ):
            before, after, now = (by_key(facts).keys() for facts in (change.before, change.after, found))
            if now == after and (as_planned or now != before):
                changes.append(change)
            elif now != before and (as_planned or before & after <= now <= before | after):
                # Anything beyond the plan is somebody else's doing, unless the call has only just succeeded.
                changes.append(msgspec.structs.replace(change, after=found))
            if as_planned and now != after:
                log.warning(
                    "%s does not read back as it was written, so a reversal of it would be missed; check"
                    " `result` and `missing` in the mapping",
                    printable(change.slot),
                )
        return msgspec.structs.replace(write, changes=changes)


def _is_write(change: Change) -> bool:
    """A value that is put again is written again, whereas the graph server skips what it already has."""
    return change.before != change.after or (change.shape == "value" and bool(change.after))


def _new_id() -> str:
    return f"w-{secrets.token_hex(8)}"
