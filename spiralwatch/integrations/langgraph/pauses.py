"""A thread's gate is open from an interrupt until the thread next runs, in this process or another."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.types import Command

from spiralwatch.client.client import Reporter
from spiralwatch.events.model import Outcome

_VERDICTS: dict[str, Outcome] = {
    **dict.fromkeys(("true", "y", "yes", "ok", "accept", "approve", "approved"), "approved"),
    **dict.fromkeys(("false", "n", "no", "deny", "denied", "reject", "rejected"), "rejected"),
}


class PauseWatcher(GraphCallbackHandler):
    run_inline = True

    def __init__(self, client: Reporter[Any], blocking: bool) -> None:
        self._client, self._blocking = client, blocking
        self._threads: dict[UUID | None, str] = {}

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, metadata: dict[str, Any] | None = None, **_: Any
    ) -> None:
        # Without a thread nothing can resume, so there is no wait that could end.
        if metadata and "thread_id" in metadata and "langgraph_node" not in metadata:
            gate = self._threads[run_id] = f"interrupt in thread {metadata['thread_id']}"
            # On every run, since `on_resume` misses new input, which discards an interrupt.
            # The service ignores the close of a gate that is not open.
            self._client.close_gate(gate, _outcome(inputs))

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        if gate := self._threads.get(event.run_id):
            self._client.open_gate(gate, kind="human", blocking=self._blocking)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._threads.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._threads.pop(run_id, None)


def _outcome(inputs: Any) -> Outcome | None:
    if isinstance(inputs, Command):
        verdicts = _verdicts(inputs.resume)
        return verdicts.pop() if len(verdicts) == 1 else None
    return None if inputs is None else "cancelled"


def _verdicts(answer: Any) -> set[Outcome]:
    """Reads `True`, `"no"`, `{"approved": True}` and `{"decisions": [{"type": "reject"}]}`."""
    if isinstance(answer, Mapping):
        fields = ("approved", "approve", "type", "action", "decision", "decisions")
        answer = [answer[name] for name in fields if name in answer]
    if isinstance(answer, list):
        return set().union(*map(_verdicts, answer))
    verdict = _VERDICTS.get(str(answer).strip().lower())
    return {verdict} if verdict else set()
