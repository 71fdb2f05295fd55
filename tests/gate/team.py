"""Agents with a real MCP client each, and the memory servers behind them."""

import contextlib
import json
import sys

from anyio.from_thread import start_blocking_portal
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from tests.support import environment

FRIDAY, MONDAY = "The release is on Friday", "The release is on Monday"


def outcome(result):
    return (result.meta or {}).get("spiralwatch/outcome", "error") if result.is_error else "pass"


def text(result):
    return "\n".join(part.text for part in result.content)


def stored(file, name="release"):
    """From the reference server's file itself. None if the entity is not there."""
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    return next((row["observations"] for row in rows if row.get("name") == name), None)


def gate_command(*arguments):
    return [sys.executable, "-m", "spiralwatch", "gate", *map(str, arguments)]


def stdio(command, log=None, **variables):
    return StdioTransport(
        command[0], command[1:], environment({}) | variables, keep_alive=False, log_file=log
    )


class Clients(contextlib.ExitStack):
    """Lets a test use the asynchronous client without being asynchronous."""

    def __init__(self):
        super().__init__()
        self.portal = self.enter_context(start_blocking_portal())

    def connect(self, transport, **options):
        client = Client(transport, **options)
        self.enter_context(self.portal.wrap_async_context_manager(client))
        return Agent(self.portal, client)


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, meta=None, **arguments):
        return self.portal.start_task_soon(lambda: self.client.call_tool_mcp(tool, arguments, meta=meta))

    def call(self, tool, **arguments):
        return self.start(tool, **arguments).result(120)

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools)}

    def create(self, *observations, name="release", kind="plan", **more):
        entity = {"name": name, "entityType": kind, "observations": list(observations)}
        return self.call("create_entities", entities=[entity], **more)

    def add(self, *observations, name="release", **more):
        additions = [{"entityName": name, "contents": list(observations)}]
        return self.call("add_observations", observations=additions, **more)

    def delete(self, *observations, name="release", **more):
        deletions = [{"entityName": name, "observations": list(observations)}]
        return self.call("delete_observations", deletions=deletions, **more)

    def destroy(self, name="release", **more):
        return self.call("delete_entities", entityNames=[name], **more)

    def replace(self, old, new, order="delete first", name="release", **more):
        """The two calls of one change, made whatever the first one answers."""
        if order == "recreate":
            return self.destroy(name, **more), self.create(new, name=name, **more)
        if order == "add first":
            return self.add(new, name=name, **more), self.delete(old, name=name, **more)
        return self.delete(old, name=name, **more), self.add(new, name=name, **more)
