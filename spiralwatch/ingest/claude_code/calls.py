"""A tool call as events. Hooks and transcripts both come here, so that one call is one event either way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spiralwatch.ingest.records import Fields, dig, objects_at, text_at

LEAD = "team-lead"
# The tools that wait for an answer, and the kind of gate that each is.
ASKING = {"ExitPlanMode": "plan", "AskUserQuestion": "human"}
WRITING = ("Write", "Edit", "MultiEdit")

_TEAMMATE_ID = re.compile(r"a(.+)-[0-9a-f]{16}|(.+)@.+")
_MEMORY_FILE = re.compile(
    r"(^|/)(CLAUDE(\.local)?\.md$|\.claude/(rules|agent-memory[^/]*|projects/[^/]+/memory)/"
    r"|projects/(-|\w--)[^/]+/memory/)"  # wherever CLAUDE_CONFIG_DIR has put it
)
_PROTOCOL = re.compile(r"(shutdown|plan_approval|permission)_\w+")


def session_mission(session: str) -> str:
    """Claude Code's own name for the team of a session."""
    return f"session-{session[:8]}"


def agent_name(agent_id: str, agent_type: str) -> str:
    if teammate := _TEAMMATE_ID.fullmatch(agent_id):
        return teammate[1] or teammate[2]
    if agent_id and agent_type:
        return f"{agent_type}-{agent_id[:7]}"
    return agent_id or LEAD


@dataclass(frozen=True)
class Caller:
    mission: str
    session: str
    agent: str

    def gate(self, state: str, **fields: Any) -> Fields:
        """An agent has one gate for all its prompts, so any sign of life can close it, with no memory of it.

        It never blocks: nothing reports that a person said no, or walked away from the session.
        """
        name = f"prompt of {self.agent} ({self.session[:8]})"
        gate = {"type": "gate", "mission": self.mission, "gate": name, "agent": self.agent, "blocking": False}
        return gate | {"state": state} | fields


@dataclass(frozen=True)
class Call:
    caller: Caller
    id: str
    tool: str
    input: Any

    def started(self) -> Iterator[Fields]:
        if self.tool in ASKING:
            yield self.caller.gate("opened", id=self._id("opened"), kind=ASKING[self.tool])

    def refused(self) -> Iterator[Fields]:
        if self.tool in ASKING:
            yield self.caller.gate("closed", id=self._id("refused"), outcome="rejected")

    def succeeded(self, result: Any) -> Iterator[Fields]:
        common = {"mission": self.caller.mission, "id": self.id, "agent": self.caller.agent}
        if self.tool in ASKING:
            outcome = None if dig(result, "awaitingLeaderApproval") else "approved"
            yield self.caller.gate("closed", id=self._id("closed"), outcome=outcome)
        elif self.tool == "SendMessage" and dig(result, "success") is not False:
            if post := self._post(result):
                yield common | post
        elif self.tool in WRITING:
            path = text_at(self.input, "file_path").replace("\\", "/")
            if _MEMORY_FILE.search(path):
                yield common | {"type": "memory_write", "slot": path, "value": self._written(result)}

    def _id(self, step: str) -> str | None:
        return f"{self.id}:{step}" if self.id else None

    def _post(self, result: Any) -> Fields | None:
        kinds = text_at(self.input, "type"), text_at(self.input, "message", "type")
        # Beside `message`, `content` holds only its first words.
        text = (
            text_at(self.input, "message")
            or text_at(self.input, "message", "content")
            or text_at(self.input, "content")
        )
        if not text or any(map(_PROTOCOL.fullmatch, kinds)):
            return None
        to = text_at(self.input, "to") or text_at(self.input, "recipient")
        post = {"type": "post", "text": text, "to": None if to == "*" or "broadcast" in kinds else to}
        # The id that the inbox has too, and the only place where a teammate in its own pane is named.
        if message_id := text_at(result, "msg_id"):
            post["id"] = message_id
        if self.caller.agent == LEAD and (sender := text_at(result, "routing", "sender")):
            post["agent"] = sender
        return post

    def _written(self, result: Any) -> Any:
        if self.tool == "Write":
            return text_at(self.input, "content")
        edits = objects_at(self.input, "edits") or [self.input]
        content = text_at(result, "originalFile") or text_at(result, "originalFileContents")
        for edit in edits:
            old, new = text_at(edit, "old_string"), text_at(edit, "new_string")
            if old not in content or dig(result, "userModified") or (content and not old):
                # Equal fragments do not make equal files. With the call's id, this restores no earlier value.
                return {"edit": self.id, "wrote": [text_at(edit, "new_string") for edit in edits]}
            content = content.replace(old, new, -1 if dig(edit, "replace_all") else 1)
        return content
