"""Agents with a real MCP client each, and the memory servers behind them."""

import contextlib
import json
import subprocess
import sys
import threading
import time

import httpx
import uvicorn
from anyio.from_thread import start_blocking_portal
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from spiralwatch.api.app import create_app
from spiralwatch.guard.overview import overview
from spiralwatch.guard.timeouts import chore
from spiralwatch.health.reader import NotFound
from spiralwatch.pipeline import actions
from tests.services.util import free_port, wait_until
from tests.support import Harness, environment

NAMES = ("ana", "bo", "cy", "di")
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


class Service(Harness):
    """The harness, with its moved clock, at an address that a gate can reach."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.now = time.time()
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        self._config = uvicorn.Config(create_app(self.service), port=port, lifespan="off", log_config=None)
        self.start()
        self.callback(self.stop)

    def start(self):
        self._server = uvicorn.Server(self._config)
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def wait(self, seconds):
        super().wait(seconds)
        chore(self.pipeline)

    def writes(self, slot, count):
        """Once that many have been reported."""

        def reported():
            log = actions.export(self.reader, "m")
            events = map(json.loads, b"".join(log).splitlines())
            found = [e for e in events if e["type"] == "memory_write" and e["slot"] == slot]
            return len(found) >= count and found

        return wait_until(reported, ignoring=(NotFound,))

    def holds(self, slot):
        return [hold for hold in overview(self.reader, "m").holds if hold.slot == slot]


class HttpGate(contextlib.ExitStack):
    """`spiralwatch gate --tokens`, in a process of its own, with a client for each of `NAMES`."""

    def __init__(self, folder, url, server, *flags, **variables):
        super().__init__()
        tokens, port = folder / "tokens.toml", free_port()
        tokens.write_text("".join(f'{name} = "{token_of(name)}"\n' for name in NAMES))
        self.url, self.log = f"http://127.0.0.1:{port}/mcp", folder / "gate.log"
        self._command = gate_command(
            "--mission", "m", "--url", url, "--tokens", tokens, "--port", port, *flags, "--", *server
        )
        self._variables, self._clients, self._agents = variables, self.enter_context(Clients()), {}
        self.start()
        self.callback(self.stop)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, env=environment({}) | self._variables, stderr=log)

        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            return httpx.post(self.url, trust_env=False).status_code == 401

        wait_until(is_up, 120, ignoring=(httpx.TransportError,))

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def __getitem__(self, name):
        if name not in self._agents:
            self._agents[name] = self._clients.connect(self.url, auth=token_of(name))
        return self._agents[name]


def token_of(name):
    return f"the-secret-token-of-{name}"
