"""A key-value memory server on stdio, for the mapping's tests. It keeps its data in the file KV_FILE."""

import json
import os
import signal
import time
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

FILE = Path(os.environ["KV_FILE"])
server = MCPServer("kv", log_level="CRITICAL")


def load():
    return json.loads(FILE.read_text()) if FILE.exists() else {}


@server.tool()
def get(space: str, key: str) -> str:
    if f"{space}:{key}" not in (data := load()):
        raise ToolError("no such key")
    return json.dumps({"item": {"value": data[f"{space}:{key}"]}})


@server.tool()
def put(space: str, key: str, value: Any, evidence: str = "") -> str:
    """Some values make it fail. `evidence` is an argument of its own, which the gate has to leave to it."""
    if value == "refuse":
        raise ToolError("not that value")
    FILE.write_text(json.dumps(load() | {f"{space}:{key}": value}))
    if value == "fail late":
        raise ToolError("stored, but the index is broken")
    if value == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if value == "stall":
        FILE.with_suffix(".stalled").touch()
        time.sleep(3)
    return f"stored {evidence}".strip()


@server.tool()
def remove(space: str, key: str) -> str:
    FILE.write_text(json.dumps({k: v for k, v in load().items() if k != f"{space}:{key}"}))
    return "removed"


@server.tool()
def variables() -> str:
    return " ".join(os.environ)


@server.tool()
def wipe() -> str:
    FILE.write_text("{}")
    return "wiped"


server.run()
