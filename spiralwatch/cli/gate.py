import importlib.util
import os
from pathlib import Path

import click

from spiralwatch.cli._common import config_option, plain_errors, settings_from, url_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("gate", context_settings={"allow_interspersed_args": False})
@click.option(
    "--mission", required=True, envvar="SPIRALWATCH_MISSION", help="The mission whose memory this is."
)
@click.option("--agent", metavar="NAME", help="Serve this one agent, on standard input and output.")
@click.option("--tokens", type=_FILE, help='Serve many agents over HTTP: a TOML file of NAME = "TOKEN".')
@click.option("--host", default="127.0.0.1", show_default=True, help="The address, with --tokens.")
@click.option("--port", type=click.IntRange(0, 65535), default=8472, show_default=True, help="The port.")
@click.option("--observe-only", is_flag=True, help="Report every write, and block none.")
@click.option("--person", is_flag=True, help="Write past every rule. Needs --agent and the operator's token.")
@click.option(
    "--mapping", type=_FILE, help="A TOML file that describes a server other than the reference one."
)
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that all gates on one memory share.  [default: beside MEMORY_FILE_PATH]",
)
@url_option
@config_option
@click.argument("server", nargs=-1, required=True)
def command(
    mission: str,
    agent: str | None,
    tokens: Path | None,
    host: str,
    port: int,
    observe_only: bool,
    person: bool,
    mapping: Path | None,
    state_dir: Path | None,
    url: str | None,
    config: Path | None,
    server: tuple[str, ...],
) -> None:
    """Stop reversals in front of an MCP memory server.

    SERVER is its command line or its URL:

    \b
    spiralwatch gate --mission M --agent ana -- npx -y @modelcontextprotocol/server-memory
    """
    if (agent is None) == (tokens is None):
        raise click.UsageError("give either --agent, for one agent on stdio, or --tokens, for many over HTTP")
    if person and (tokens or observe_only):
        raise click.UsageError("--person goes with --agent, and not with --observe-only")
    if importlib.util.find_spec("fastmcp") is None:
        raise click.ClickException("the write gate needs FastMCP: in a clone, run pip install '.[gate]'")
    from spiralwatch.gate import config as files
    from spiralwatch.gate.server import Http, Options, run
    from spiralwatch.guard.protocol import check_name

    settings = settings_from(config, url=url)
    with plain_errors():
        check_name(mission, "the mission's name")
        if agent is not None:
            files.check_agent(agent)
        options = Options(
            server,
            mission,
            Http(host, port, files.load_tokens(tokens)) if tokens else str(agent),
            "observe" if observe_only else "person" if person else "enforce",
            files.load_mapping(mapping) if mapping else files.Mapping(),
            state_dir,
            os.environ.get("SPIRALWATCH_MEMORY_TOKEN"),
        )
        run(options, settings)
