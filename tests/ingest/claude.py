"""A made-up Claude Code session, as its hooks and its transcript tell it."""

SESSION = "1a2b3c4d-0000-4000-8000-000000000000"
MISSION = "session-1a2b3c4d"
MEMORY = "/work/shop/CLAUDE.md"


def agent_id(name):
    return f"a{name}-0123456789abcdef"


def at(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z"


def hook(name, agent=None, **fields):
    teammate = {"agent_id": agent_id(agent), "agent_type": agent} if agent else {}
    return {"session_id": SESSION, "hook_event_name": name} | teammate | fields


def used(call_id, tool, given, result=None, agent=None):
    return hook(
        "PostToolUse", agent, tool_use_id=call_id, tool_name=tool, tool_input=given, tool_response=result
    )


def sent(call_id, to, text, agent=None):
    given = {"to": to, "message": text, "content": text[:3] + "…"}
    return used(call_id, "SendMessage", given, {"success": True, "msg_id": f"msg-{call_id}"}, agent)


def edited(call_id, original, old, new, agent=None):
    given = {"file_path": MEMORY, "old_string": old, "new_string": new}
    return used(call_id, "Edit", given, {"originalFile": original}, agent)


def logged(call, second, is_error=False):
    """The two lines that a transcript has for the call of a `PostToolUse` hook."""
    line = {"sessionId": SESSION, "timestamp": at(second), "agentId": call.get("agent_id")}
    use = {
        "type": "tool_use",
        "id": call["tool_use_id"],
        "name": call["tool_name"],
        "input": call["tool_input"],
    }
    result = {"type": "tool_result", "tool_use_id": call["tool_use_id"], "is_error": is_error}
    return [
        line | {"type": "assistant", "message": {"content": [use]}},
        line | {"type": "user", "message": {"content": [result]}, "toolUseResult": call["tool_response"]},
    ]
