"""AutoGen AgentChat: a team's messages become posts, and its waits for a person become gates."""

import contextlib
import functools
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from autogen_agentchat.base import Team
from autogen_agentchat.messages import (
    BaseChatMessage,
    HandoffMessage,
    MultiModalMessage,
    ToolCallSummaryMessage,
    UserInputRequestedEvent,
)

from spiralwatch.client.client import Reporter
from spiralwatch.client.sender import log
from spiralwatch.integrations import reporter_for

TeamT = TypeVar("TeamT", bound=Team)


def watch(team: TeamT, mission: str | Reporter[Any], *, blocking: bool = True) -> TeamT:
    """Reports every later `run` and `run_stream` of the team, which it returns.

    `mission` is a name or a client. With `blocking` off, a long wait for a person warns and does not page.
    """
    client = reporter_for(mission)
    # Watched again, for its next mission, a team reports to that one only.
    run_stream = getattr(team.run_stream, "unwatched", team.run_stream)

    @functools.wraps(run_stream)
    async def watched(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, None]:
        run = _Run(client, team.name, blocking)
        try:
            async with contextlib.aclosing(run_stream(*args, **kwargs)) as stream:
                async for item in stream:
                    try:
                        run.see(item)
                    except Exception:  # a message type of the user's own
                        log.exception("spiralwatch: a %s was not recorded", type(item).__name__)
                    yield item
        finally:
            run.end()

    watched.unwatched = run_stream  # type: ignore[attr-defined]
    team.run_stream = watched  # type: ignore[method-assign]
    return team


class _Run:
    def __init__(self, client: Reporter[Any], channel: str, blocking: bool) -> None:
        self._client, self._channel, self._blocking = client, channel, blocking
        self._gates: dict[str, str] = {}  # by the person who has been asked

    def see(self, item: object) -> None:
        if isinstance(item, UserInputRequestedEvent):
            gate = self._gates[item.source] = f"input from {item.source} ({item.request_id[:8]})"
            self._client.open_gate(gate, kind="human", waits_on=item.source, blocking=self._blocking)
        elif isinstance(item, BaseChatMessage):
            answered = self._gates.pop(item.source, None)
            if answered:
                self._client.close_gate(answered)
            self._post(item, by_person=bool(answered) or item.source == "user")

    def end(self) -> None:
        for gate in self._gates.values():
            self._client.close_gate(gate, "cancelled")

    def _post(self, message: BaseChatMessage, by_person: bool) -> None:
        # `to_text` would put a whole image into the text.
        text = message.to_model_text() if isinstance(message, MultiModalMessage) else message.to_text()
        if not text.strip():
            return
        self._client.emit(
            {
                "type": "post",
                "id": message.id,
                "ts": message.created_at.timestamp(),
                "agent": message.source,
                "text": text,
                "channel": self._channel,
                "role": "human" if by_person else "agent",
                "to": message.target if isinstance(message, HandoffMessage) else None,
                # A tool's output is not the agent's own words, however much it reads like a correction.
                "kind": "message" if isinstance(message, ToolCallSummaryMessage) else None,
            }
        )
