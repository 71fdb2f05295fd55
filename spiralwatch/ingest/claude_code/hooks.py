"""What a hook posts, as events. Nothing is kept between hooks, so any worker may get any of them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec

from spiralwatch import limits
from spiralwatch.events import BadEvent
from spiralwatch.events.documents import parse_json
from spiralwatch.ingest.claude_code.calls import ASKING, Call, Caller, agent_name, session_mission
from spiralwatch.ingest.records import Fields, dig, text_at

PATH = "/v1/hooks/claude-code"
_MOVED_ON = (
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionDenied",
    "UserPromptSubmit",
    "Stop",
    "SubagentStop",
    "SessionEnd",
)
# The hooks to install, each with the tools that it is for.
MATCHERS = {"PreToolUse": "|".join(ASKING), "PermissionRequest": None} | dict.fromkeys(_MOVED_ON)


def parse(body: bytes) -> Any:
    """A picture or a document that a tool has read can be larger than any event, and is of no use here."""
    if len(body) > limits.EVENT_BYTES:
        with contextlib.suppress(ValueError, RecursionError):  # the parser below names the cause
            fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
            body = msgspec.json.encode(fields | {"tool_response": None})
    return parse_json(body)


def to_events(hook: Any, mission: str | None, now: float) -> Iterator[Fields]:
    """Events with an id have no time, so that they equal their copies in a transcript.

    A prompt has no id. It gets `now`, which keeps its open and close in order on whichever workers.
    """
    name, session, tool = (text_at(hook, key) for key in ("hook_event_name", "session_id", "tool_name"))
    if not name or not session:
        raise BadEvent("expected a Claude Code hook, with `hook_event_name` and `session_id`")
    agent = text_at(hook, "teammate_name") or agent_name(
        text_at(hook, "agent_id"), text_at(hook, "agent_type")
    )
    caller = Caller(mission or session_mission(session), session, agent)
    call = Call(caller, text_at(hook, "tool_use_id"), tool, dig(hook, "tool_input"))
    if name == "PermissionRequest" or (name == "PreToolUse" and tool in ASKING):
        yield caller.gate("opened", kind=ASKING.get(tool, "permission"), ts=now)
    if name == "PreToolUse":
        yield from call.started()
    if name == "PostToolUse":
        yield from call.succeeded(dig(hook, "tool_response"))
    if name in _MOVED_ON:
        yield caller.gate("closed", outcome="rejected" if name == "PermissionDenied" else None, ts=now)
    if name == "SessionEnd" and not mission:  # a named mission may span sessions
        yield {"type": "mission", "mission": caller.mission, "state": "completed", "ts": now}
