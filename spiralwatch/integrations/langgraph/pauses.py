"""A thread's gate is open from an interrupt until the thread next runs, in this process or another."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.pregel import Pregel
from langgraph.types import Command

from spiralwatch.client.client import Reporter
from spiralwatch.events.model import Outcome

_VERDICTS: dict[str, Outcome] = {
    **dict.fromkeys(("true", "y", "yes", "ok", "accept", "approve", "approved"), "approved"),
    **dict.fromkeys(("false", "n", "no", "deny", "denied", "reject", "rejected"), "rejected"),
}


class PauseWatcher(GraphCallbackHandler):
    # Not inline: an async checkpointer answers `get_state` only from outside its loop.
    ignore_llm = ignore_chat_model = ignore_agent = ignore_retriever = ignore_custom_event = True

    def __init__(self, client: Reporter[Any], graph: Pregel[Any, Any, Any, Any], blocking: bool) -> None:
        self._client, self._graph, self._blocking = client, graph, blocking
        self._threads: dict[UUID | None, str] = {}

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, metadata: dict[str, Any] | None = None, **_: Any
    ) -> None:
        metadata = metadata or {}
        # Without a checkpointer nothing can resume, so there is no wait that could end.
        if "langgraph_node" in metadata or "thread_id" not in metadata or not self._graph.checkpointer:
            return
        gate = f"interrupt in thread {metadata['thread_id']}"
        # `on_resume` would miss new input, which discards an interrupt, and it lacks the answer.
        if self._is_paused(metadata["thread_id"]):
            self._client.close_gate(gate, _outcome(inputs))
        # Last: a gate is only opened where its end can be seen.
        self._threads[run_id] = gate

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        if gate := self._threads.get(event.run_id):
            self._client.open_gate(gate, kind="human", blocking=self._blocking)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._threads.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._threads.pop(run_id, None)

    def _is_paused(self, thread_id: object) -> bool:
        state = self._graph.get_state({"configurable": {"thread_id": thread_id}})
        # An edit of the state hides the interrupt that it answers.
        while (state.metadata or {}).get("source") == "update" and state.parent_config:
            state = self._graph.get_state(state.parent_config)
        return bool(state.interrupts or (state.next and not any(task.error for task in state.tasks)))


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
