"""The MCP side: who is calling, which tools they see, and where each call goes."""

import hashlib
import hmac
import logging
import secrets
from collections.abc import Mapping, Sequence

import msgspec
from fastmcp.server.auth import AccessToken, TokenVerifier
from fastmcp.server.dependencies import get_access_token
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from mcp import types

from spiralwatch.gate.backend import BackendError
from spiralwatch.gate.grounds import split_arguments, to_grounds, with_grounds
from spiralwatch.gate.keeper import Keeper, refusal
from spiralwatch.gate.layout import BadCall
from spiralwatch.guard.protocol import Grounds

log = logging.getLogger(__name__)


class AgentTokens(TokenVerifier):
    def __init__(self, by_agent: Mapping[str, str]) -> None:
        super().__init__()
        self._by_agent = by_agent

    async def verify_token(self, token: str) -> AccessToken | None:
        presented = token.encode(errors="replace")
        for agent, secret in self._by_agent.items():
            if hmac.compare_digest(secret.encode(), presented):
                return AccessToken(token=token, client_id=agent, scopes=[])
        return None


class Gate(Middleware):
    def __init__(self, keeper: Keeper, tools: Sequence[types.Tool], agent: str | None) -> None:
        """With no `agent`, each request's token names one."""
        self._keeper, self._agent = keeper, agent
        self._own_arguments = {tool.name: tool.input_schema.get("properties", {}).keys() for tool in tools}
        hinted = {tool.name for tool in tools if tool.annotations and tool.annotations.read_only_hint}
        self._reads = hinted | set(keeper.layout.read_tools)
        self._session = secrets.token_bytes(16)
        if unknown := [tool.name for tool in tools if not self._knows(tool.name)]:
            fate = "pass unreported" if keeper.mode == "observe" else "are hidden and refused"
            log.warning("these tools may write and are not in the mapping, so they %s: %s", fate, unknown)

    async def on_list_tools(
        self,
        context: MiddlewareContext[types.ListToolsRequest],
        call_next: CallNext[types.ListToolsRequest, Sequence[Tool]],
    ) -> Sequence[Tool]:
        return [
            tool.model_copy(update={"parameters": with_grounds(tool.parameters)})
            if tool.name in self._keeper.layout.write_tools
            else tool
            for tool in await call_next(context)
            if self._knows(tool.name) or self._keeper.mode == "observe"
        ]

    async def on_call_tool(
        self,
        context: MiddlewareContext[types.CallToolRequestParams],
        call_next: CallNext[types.CallToolRequestParams, ToolResult],
    ) -> ToolResult:
        """Never goes on to the proxy, so that no other name for a tool can reach the server."""
        keeper, tool, arguments = self._keeper, context.message.name, context.message.arguments or {}
        try:
            if tool in keeper.layout.write_tools:
                request = context.fastmcp_context and context.fastmcp_context.request_context
                result = await self._write(tool, arguments, (request and request.meta) or {})
            elif tool in self._reads or keeper.mode == "observe":
                result = await keeper.backend.call(tool, arguments)
            else:
                result = refusal(f"The gate does not know what {tool!r} writes, so it was not called.")
        except BackendError as problem:
            result = refusal(f"{problem}.", "failed")
        return ToolResult.from_mcp_result(result)

    async def _write(
        self, tool: str, arguments: Mapping[str, object], meta: Mapping[str, object]
    ) -> types.CallToolResult:
        agent = self._agent or _caller()
        arguments, given = split_arguments(arguments, self._own_arguments.get(tool, ()), meta)
        try:
            grounds = to_grounds(given)
        except BadCall as problem:
            if self._keeper.mode != "observe":
                return refusal(f"Nothing was written: {problem}.")
            grounds = Grounds()
        if grounds.trace_hash is None:  # all that the gate knows of the trace is whose session it is
            digest = hashlib.blake2b(agent.encode(), key=self._session, digest_size=8).hexdigest()
            grounds = msgspec.structs.replace(grounds, trace_hash=f"session-{digest}")
        return await self._keeper.write(agent, tool, arguments, grounds)

    def _knows(self, tool: str) -> bool:
        return tool in self._keeper.layout.write_tools or tool in self._reads


def _caller() -> str:
    token = get_access_token()
    assert token, "HTTP is never served without tokens"
    return token.client_id
