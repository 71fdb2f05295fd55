"""Finding the messages in whatever a node takes or returns."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import Command, Overwrite
from pydantic import BaseModel


def message_likes(state: Any) -> Iterator[Any]:
    """Message objects under any key, and their shorthands under a key such as `messages`."""
    if isinstance(state, BaseMessage):
        yield state
    elif isinstance(state, Command):
        update = state.update
        yield from message_likes(dict(update) if isinstance(update, list | tuple) else update)
    elif isinstance(state, list | tuple):
        for item in state:
            if isinstance(item, BaseMessage | Command):
                yield from message_likes(item)
    else:
        for key, value in _fields(state).items():
            value = value.value if isinstance(value, Overwrite) else value
            shorthand = "messages" in str(key)
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, BaseMessage) or (shorthand and isinstance(item, str | tuple | dict)):
                    yield item


def _fields(state: Any) -> Mapping[Any, Any]:
    if isinstance(state, BaseModel):
        return dict(state)
    if dataclasses.is_dataclass(state):
        return {field.name: getattr(state, field.name) for field in dataclasses.fields(state)}
    return state if isinstance(state, Mapping) else {}


def spoken(item: Any) -> BaseMessage | None:
    """The message, if somebody says something in it: no prompt, tool result or bare tool call."""
    with contextlib.suppress(ValueError, NotImplementedError):
        message = convert_to_messages([item])[0]
        if message.type.lower().startswith(("ai", "human", "chat")) and message.text.strip():
            return message
    return None
