"""What an agent calls. No method here raises, and only `flush` and `close` wait."""

import copy
import functools
import os
import time
from collections.abc import Callable, Collection, Generator, Mapping
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Self, TypeVar, get_args

import msgspec

from spiralwatch.client.gate import GateWait
from spiralwatch.client.sender import Sender, Stats
from spiralwatch.client.snapshot import plain, to_json
from spiralwatch.events.model import Event, Outcome, PostKind

Id = str | int
IdT = TypeVar("IdT", bound=str)
P = ParamSpec("P")
_OUTCOMES = get_args(Outcome)


def _never_raises(
    method: "Callable[Concatenate[Reporter[IdT], P], IdT]",
) -> "Callable[Concatenate[Reporter[IdT], P], IdT]":
    @functools.wraps(method)
    def guarded(self: "Reporter[IdT]", /, *args: P.args, **kwargs: P.kwargs) -> IdT:
        try:
            return method(self, *args, **kwargs)
        except Exception as error:
            self._sender.reject(f"a call of `{method.__name__}`", f"{type(error).__name__}: {error}")
            return self._id_type("")  # which, as a `reply_to` or in `derived_from`, counts as left out

    return guarded


class Reporter(Generic[IdT]):
    """What `Client` and `AsyncClient` share. Each reporting method returns its event's id."""

    _id_type: type[IdT]

    def __init__(
        self, mission: Id, url: str | None = None, *, token: str | None = None, buffer_bytes: int = 64 * 2**20
    ) -> None:
        """`url` is `http(s)://HOST:PORT` or `kafka://BOOTSTRAP/TOPIC`.

        It defaults to SPIRALWATCH_URL, and then to this machine. `token` defaults to
        SPIRALWATCH_AGENT_TOKEN, and then to SPIRALWATCH_TOKEN.
        """
        self.mission = mission
        self._sender = Sender(url, token, buffer_bytes)

    def for_mission(self, mission: Id) -> Self:
        """A client for another mission, with the same buffer, thread and connection."""
        other = copy.copy(self)
        other.mission = mission
        return other

    @property
    def stats(self) -> Stats:
        return self._sender.stats

    @_never_raises
    def post(
        self,
        agent: str,
        text: str,
        *,
        kind: PostKind | None = None,
        channel: str | None = None,
        thread: Id | None = None,
        reply_to: Id | None = None,
        to: str | None = None,
        role: Literal["agent", "human"] | None = None,
        supersedes: Id | None = None,
        concedes_to: str | None = None,
        derived_from: Id | Collection[Id] | None = None,
        id: Id | None = None,
    ) -> IdT:
        """A message to the team. Without a `kind`, the service reads the text to tell what it is."""
        return self._report(
            type="post",
            agent=agent,
            text=text,
            kind=kind,
            channel=channel,
            thread=thread,
            reply_to=reply_to,
            to=to,
            role=role,
            supersedes=supersedes,
            concedes_to=concedes_to,
            derived_from=derived_from,
            id=id,
        )

    @_never_raises
    def memory_write(
        self,
        agent: str,
        slot: str,
        value: Any,
        *,
        derived_from: Id | Collection[Id] | None = None,
        justification: str | None = None,
        evidence: str | Collection[str] | None = None,
        trace_hash: str | None = None,
        id: Id | None = None,
    ) -> IdT:
        """A write to shared memory. A `value` of None deletes."""
        return self._report(
            type="memory_write",
            agent=agent,
            slot=slot,
            value=value,
            derived_from=derived_from,
            justification=justification,
            evidence=evidence,
            trace_hash=trace_hash,
            id=id,
        )

    def gate(self, *args: Any, **kwargs: Any) -> GateWait:
        """A wait, as a `with` block. It takes the arguments of `open_gate`."""
        name = args[0] if args else kwargs.get("name", "")
        return GateWait(
            lambda: self.open_gate(*args, **kwargs), lambda outcome: self.close_gate(name, outcome)
        )

    @_never_raises
    def open_gate(
        self,
        name: str,
        *,
        kind: str | None = None,
        agent: str | None = None,
        waits_on: str | None = None,
        blocking: bool = True,
        id: Id | None = None,
    ) -> IdT:
        """The start of a wait. Waits that overlap need different names."""
        return self._report(
            type="gate",
            state="opened",
            gate=name,
            kind=kind,
            agent=agent,
            waits_on=waits_on,
            blocking=blocking,
            id=id,
        )

    @_never_raises
    def close_gate(self, name: str, outcome: Outcome | None = None, *, id: Id | None = None) -> IdT:
        """The end of a wait, which another process may have opened."""
        if outcome is not None and outcome not in _OUTCOMES:
            # The gate closes all the same: left open, it would page someone.
            self._sender.reject(f"the outcome {outcome!r:.60}", f"expected one of {', '.join(_OUTCOMES)}")
            outcome = None
        return self._report(type="gate", state="closed", gate=name, outcome=outcome, id=id)

    @_never_raises
    def criterion(self, criterion: str, *, id: Id | None = None) -> IdT:
        """One of the mission's criteria was delivered."""
        return self._report(type="criterion", criterion=criterion, id=id)

    @_never_raises
    def marker(self, name: str, *, id: Id | None = None) -> IdT:
        """Something happened that may change how the team behaves, such as a new prompt."""
        return self._report(type="marker", name=name, id=id)

    @_never_raises
    def start_mission(self, labels: Mapping[str, object] | None = None, *, id: Id | None = None) -> IdT:
        """From here on, a long silence is a stall."""
        return self._report(type="mission", state="started", labels=labels, id=id)

    @_never_raises
    def end_mission(self, labels: Mapping[str, object] | None = None, *, id: Id | None = None) -> IdT:
        return self._report(type="mission", state="completed", labels=labels, id=id)

    @_never_raises
    def emit(self, event: Event | Mapping[str, Any]) -> IdT:
        """Any event, with the fields that `POST /v1/events` takes. `mission` may be left out."""
        if isinstance(event, Mapping):
            return self._report(**event)
        return self._report(type=event.__struct_config__.tag, **msgspec.structs.asdict(event))

    def _report(self, /, **fields: Any) -> IdT:
        if fields.get("mission") is None:
            fields["mission"] = self.mission
        # With the caller's own id there is no time stamp, so that a second report is the same event.
        if fields.get("id") is None or not str(fields["id"]).strip():
            fields["id"] = os.urandom(12).hex()
            if fields.get("ts") is None:
                fields["ts"] = time.time()
        if "value" in fields:
            fields["value"] = plain(fields["value"])
        self._sender.put(to_json(fields), ends_a_wait=fields.get("state") in ("closed", "completed"))
        return self._id_type(fields["id"])


class Client(Reporter[str]):
    """Reports what a team does, from any thread. Events are sent in the background, and at exit."""

    _id_type = str

    def flush(self, timeout_s: float = 10) -> bool:
        """Waits until all that was reported so far is delivered or rejected. False if time ran out."""
        return self._sender.flush(timeout_s)

    def close(self) -> bool:
        """Flushes as at exit, and ends the thread and the connection once nothing is waiting."""
        return self._sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AwaitableId(str):
    """The event is already on its way, so a forgotten `await` loses nothing."""

    def __await__(self) -> Generator[None, None, str]:
        yield from ()
        return str(self)


class AsyncClient(Reporter[AwaitableId]):
    """`Client` for asyncio: reports may be awaited, and `flush` and `close` leave the loop running."""

    _id_type = AwaitableId

    async def flush(self, timeout_s: float = 10) -> bool:
        import asyncio

        return await asyncio.to_thread(self._sender.flush, timeout_s)

    async def close(self) -> bool:
        import asyncio

        return await asyncio.to_thread(self._sender.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
