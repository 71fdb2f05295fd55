"""The connection to the memory server."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from typing import Any

from fastmcp import Client
from fastmcp.client.transports import ClientTransport, StdioTransport, StreamableHttpTransport
from mcp import MCPError
from mcp.types import (
    CONNECTION_CLOSED,
    CallToolRequest,
    CallToolRequestParams,
    CallToolResult,
    TextContent,
)

from spiralwatch.errors import SpiralwatchError
from spiralwatch.text import excerpt

CALL_SECONDS = 30
_START_SECONDS = 120  # npx may have to download the server first


class BackendError(SpiralwatchError):
    """The memory server gave no usable answer. A write may have been made all the same."""


def is_url(target: Sequence[str]) -> bool:
    return len(target) == 1 and target[0].lower().startswith(("http://", "https://"))


def text_of(result: CallToolResult) -> str:
    return "".join(part.text for part in result.content if isinstance(part, TextContent))


class Backend:
    """One connection for all agents. After a failure, the next call starts a new one."""

    def __init__(self, target: Sequence[str], token: str | None = None) -> None:
        """`target` is a command line, or a URL that `token` is for."""
        self.target = target
        self._token = token
        self._client: Client[Any] | None = None
        self._connecting = asyncio.Lock()

    async def client(self) -> Client[Any]:
        async with self._connecting:
            if self._client is None or not self._client.is_connected():
                client = Client(self._transport(), init_timeout=_START_SECONDS)
                try:
                    await client.__aenter__()  # type: ignore[no-untyped-call]
                except Exception as error:
                    program = "" if is_url(self.target) else f" ({self.target[0]})"
                    cause = self._cause(error)
                    raise BackendError(f"cannot connect to the memory server{program}: {cause}") from None
                self._client = client
            return self._client

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        client = await self.client()
        # Not `call_tool`, which checks the result against its schema: the agent's client does that.
        request = CallToolRequest(params=CallToolRequestParams(name=tool, arguments=arguments))
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await client.session.send_request(request, CallToolResult)
        except Exception as error:
            if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED and not is_url(self.target):
                return CallToolResult(content=[TextContent(type="text", text=error.message)], is_error=True)
            # Ending the server's process also makes sure that a slow write does not land later.
            await self._drop(client)
            raise BackendError(f"the memory server failed on {tool}: {self._cause(error)}") from None

    async def must(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        """A call of the gate's own, which has to succeed."""
        result = await self.call(tool, arguments)
        if result.is_error:
            raise BackendError(f"the memory server refused {tool}: {excerpt(text_of(result))}")
        return result

    async def close(self) -> None:
        if self._client:
            await self._drop(self._client)

    async def _drop(self, client: Client[Any]) -> None:
        if self._client is client:
            self._client = None
        with contextlib.suppress(Exception):  # it reports the failure that we are here for
            await client.close()  # type: ignore[no-untyped-call]

    def _transport(self) -> ClientTransport:
        if is_url(self.target):
            return StreamableHttpTransport(self.target[0], auth=self._token)
        environment = {k: v for k, v in os.environ.items() if not k.upper().startswith("SPIRALWATCH_")}
        return StdioTransport(self.target[0], list(self.target[1:]), environment, keep_alive=False)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return "no answer in time"
        # A URL can hold a key, and HTTP errors quote it.
        return excerpt(str(error).replace(self.target[0], "its URL") if is_url(self.target) else str(error))
