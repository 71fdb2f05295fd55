"""Putting the gate together, and running it on stdio or HTTP."""

import asyncio
import contextlib
import gc
import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fastmcp.server.providers.proxy import FastMCPProxy
from uvicorn.loops.auto import auto_loop_factory

from spiralwatch.gate.backend import Backend
from spiralwatch.gate.config import Mapping
from spiralwatch.gate.graph import KnowledgeGraph
from spiralwatch.gate.journal import Journal, default_folder
from spiralwatch.gate.keeper import Keeper, Mode
from spiralwatch.gate.layout import Layout
from spiralwatch.gate.link import Link, service_url
from spiralwatch.gate.mapped import KeyValue
from spiralwatch.gate.proxy import AgentTokens, Gate
from spiralwatch.settings import BadSettings, Settings

log = logging.getLogger("spiralwatch")


@dataclass
class Http:
    host: str
    port: int
    tokens: dict[str, str]  # by agent


@dataclass
class Options:
    target: Sequence[str]  # the memory server's command line or URL
    mission: str
    callers: str | Http  # on stdio, the one agent
    mode: Mode
    mapping: Mapping
    state_dir: Path | None
    backend_token: str | None


def run(options: Options, settings: Settings) -> None:
    """Until the client hangs up, or the process is told to stop."""
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s spiralwatch gate: %(message)s"
    )
    log.setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(_run(options, settings))


async def _run(options: Options, settings: Settings) -> None:
    mapping, callers = options.mapping, options.callers
    layout: Layout = KeyValue(mapping) if mapping.read else KnowledgeGraph(mapping.read_only)
    url = service_url(settings.url)
    secret = settings.token if options.mode == "person" else settings.agent_token or settings.token
    journal = Journal(options.state_dir or default_folder(options.target), options.mission)
    async with contextlib.AsyncExitStack() as stack:
        link = Link(url, secret.get_secret_value().strip() if secret else None, options.mission, journal)
        stack.push_async_callback(link.close)
        backend = Backend(options.target, options.backend_token)
        stack.push_async_callback(backend.close)
        tools = await (await backend.client()).list_tools()
        if missing := sorted(set(layout.needs) - {tool.name for tool in tools}):
            raise BadSettings(
                f"the memory server has no tool {missing[0]!r}; describe its tools with --mapping."
                f" It has: {', '.join(tool.name for tool in tools)}"
            )
        keeper = Keeper(backend, layout, journal, link, options.mode)
        stack.push_async_callback(keeper.finish)
        stack.callback(asyncio.create_task(keeper.keep_reporting()).cancel)
        proxy = FastMCPProxy(
            client_factory=backend.client,
            name="spiralwatch gate",
            auth=AgentTokens(callers.tokens) if isinstance(callers, Http) else None,
        )
        proxy.add_middleware(Gate(keeper, tools, callers if isinstance(callers, str) else None))
        gc.freeze()
        if isinstance(callers, str):
            await proxy.run_stdio_async(show_banner=False, log_level="WARNING")
        else:
            await _serve_http(proxy, callers, stack.enter_context(_listen(callers)))


def _listen(http: Http) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
        listener = socket.create_server((http.host, http.port), family=family)
    except OSError as error:
        raise BadSettings(f"cannot listen on {http.host}:{http.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve_http(proxy: FastMCPProxy, http: Http, listener: socket.socket) -> None:
    port = listener.getsockname()[1]
    log.info("listening at http://%s:%d/mcp", f"[{http.host}]" if ":" in http.host else http.host, port)
    # Stateless, so that agents' connections outlive a restart.
    await proxy.run_http_async(
        show_banner=False,
        host=http.host,
        port=port,
        log_level="WARNING",
        json_response=True,
        stateless_http=True,
        sockets=[listener],
    )
