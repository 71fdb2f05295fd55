"""A session's transcript. A message counts where it was sent, and not again where it was received."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from spiralwatch.events import BadEvent
from spiralwatch.ingest.claude_code.calls import ASKING, Call, Caller, agent_name, session_mission
from spiralwatch.ingest.records import (
    Fields,
    Record,
    checked,
    dig,
    json_values,
    objects_at,
    open_file,
    text_at,
)


def companions(path: Path) -> list[Path]:
    """The transcripts of the session's teammates and subagents."""
    return sorted((path.parent / path.stem / "subagents").rglob("agent-*.jsonl"))


def read_transcript(
    path: Path, mission: str | None, opened: Callable[[PurePath], BinaryIO] = open_file
) -> Iterator[Record]:
    about = next(json_values(path.parent / f"{path.stem}.meta.json"), (None, None))[1]
    pending: dict[str, Call] = {}
    cut_short = None
    for where, line in json_values(path, opened):
        if cut_short:
            yield cut_short
            cut_short = None
        if isinstance(line, BadEvent):
            if "not valid JSON" in str(line):
                cut_short = Record(where, line)  # the last line of a running session is often half written
            elif "larger than" not in str(line):  # a picture or a document that the agent read
                yield Record(where, line)
            continue
        session = text_at(line, "sessionId") or path.stem
        team = text_at(line, "teamName") or text_at(about, "teamName") or session_mission(session)
        agent = text_at(line, "agentName") or agent_name(
            text_at(line, "agentId"), text_at(about, "agentType")
        )
        for fields in _events(line, Caller(mission or team, session, agent), pending):
            yield checked(where, fields | {"ts": dig(line, "timestamp")})


def _events(line: Any, caller: Caller, pending: dict[str, Call]) -> Iterator[Fields]:
    for block in objects_at(line, "message", "content"):
        if block.get("type") == "tool_use":
            for left in [call for call in pending.values() if call.tool in ASKING and call.caller == caller]:
                if left.id != block.get("id"):
                    yield caller.gate("closed", id=f"{pending.pop(left.id).id}:left")
            call = Call(caller, text_at(block, "id"), text_at(block, "name"), block.get("input"))
            pending[call.id] = call
            yield from call.started()
        elif answered := pending.pop(text_at(block, "tool_use_id"), None):
            yield from (
                answered.refused()
                if block.get("is_error")
                else answered.succeeded(dig(line, "toolUseResult"))
            )
