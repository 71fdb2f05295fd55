"""What each node says and writes. Ids come from the content, so a node that runs again repeats nothing."""

import functools
import hashlib
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config
from langgraph.constants import START
from langgraph.errors import ParentCommand
from langgraph.types import Command

from spiralwatch.client.client import Reporter
from spiralwatch.client.snapshot import plain, to_json
from spiralwatch.integrations.langgraph.messages import message_likes, spoken

# The steps of every prebuilt agent. The node around them says which agent it is.
_STEPS = {"agent", "model", "tools"}
_MOST_UNFINISHED = 1000


@dataclass
class _Task:
    """One attempt at one node."""

    path: str  # such as `team:<task id>|critic:<task id>`, the same in every attempt and process
    thread: str | None
    given: list[Any]
    inner_texts: set[str] = field(default_factory=set)  # what nodes inside it were given or said
    writes: Counter[str] = field(default_factory=Counter)

    @functools.cached_property
    def given_objects(self) -> set[int]:
        return set(map(id, self.given))

    @property
    def agent(self) -> str:
        names = [part.partition(":")[0] for part in self.path.split("|") if ":" in part]
        return next((name for name in reversed(names) if name not in _STEPS), names[0])


class NodeWatcher(BaseCallbackHandler):
    run_inline = True

    def __init__(self, client: Reporter[Any]) -> None:
        self._client = client
        self._by_run: dict[UUID, _Task] = {}
        self._by_path: dict[str, _Task] = {}
        self._unfinished: OrderedDict[str, set[str]] = OrderedDict()  # `inner_texts`, for the next attempt
        self._answers: dict[UUID, str] = {}  # what a person resumed a run with

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, metadata: dict[str, Any] | None = None, **_: Any
    ) -> None:
        metadata = metadata or {}
        path = metadata.get("langgraph_checkpoint_ns")
        thread = None if metadata.get("thread_id") is None else str(metadata["thread_id"])
        if path is None:
            self._begin(run_id, inputs, thread)
        # The runnables inside a node have its path too.
        elif path not in self._by_path and metadata.get("langgraph_node") != START:
            task = self._by_run[run_id] = self._by_path[path] = _Task(path, thread, [*message_likes(inputs)])
            task.inner_texts = self._unfinished.pop(path, set())
            self._tell_outer_tasks(task, task.given)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._answers.pop(run_id, None)
        if (task := self._by_run.pop(run_id, None)) is None:
            return
        del self._by_path[task.path]
        ids = {item.id for item in task.given if isinstance(item, BaseMessage) and item.id}
        new = [
            m
            for m in message_likes(outputs)
            if id(m) not in task.given_objects and getattr(m, "id", None) not in ids
        ]
        for position, message in enumerate(map(spoken, new)):
            if message and message.text not in task.inner_texts:
                self._post(task, message, position)
        self._tell_outer_tasks(task, new)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        # The tasks that it had finished will not run again, and it may still return what they said.
        if (task := self._by_run.get(run_id)) and task.inner_texts:
            self._unfinished[task.path] = task.inner_texts
            if len(self._unfinished) > _MOST_UNFINISHED:
                self._unfinished.popitem(last=False)
        # A hand-off to the parent graph travels as an exception.
        self.on_chain_end(error.args[0] if isinstance(error, ParentCommand) else None, run_id=run_id)

    def wrote(self, slot: str, value: Any) -> None:
        task = self._by_path.get(ensure_config()["metadata"].get("langgraph_checkpoint_ns", ""))
        if task is None:
            self._client.memory_write("application", slot, value)
            return
        write = _digest(task.path, slot, plain(value))
        task.writes[write] += 1
        self._client.memory_write(task.agent, slot, value, id=f"{write}-{task.writes[write]}")

    def _begin(self, run_id: UUID, inputs: Any, thread: str | None) -> None:
        if isinstance(inputs, Command) and isinstance(inputs.resume, str):
            self._answers[run_id] = inputs.resume
        # Only the last one: callers without a checkpointer pass the whole history every time.
        for message in map(spoken, [*message_likes(inputs)][-1:]):
            if message and message.type == "human":
                self._client.post(message.name or "user", message.text, role="human", thread=thread)

    def _post(self, task: _Task, message: BaseMessage, position: int) -> None:
        # Graphs also pass one agent's words to the next as a HumanMessage, so the type alone says little.
        by_person = message.type == "human" and message.text in [*self._answers.values()]
        agent = message.name or ("user" if by_person else task.agent)
        self._client.post(
            agent,
            message.text,
            role="human" if by_person else "agent",
            thread=task.thread,
            id=_digest(message.id or (task.path, position), task.thread, agent, message.text),
        )

    def _tell_outer_tasks(self, task: _Task, items: list[Any]) -> None:
        """A node that runs a subgraph returns its messages once more, often rewrapped under a new id."""
        path = task.path
        while path := path.rpartition("|")[0]:
            if outer := self._by_path.get(path):
                new = (spoken(item) for item in items if id(item) not in outer.given_objects)
                outer.inner_texts.update(message.text for message in new if message)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()[:24]
