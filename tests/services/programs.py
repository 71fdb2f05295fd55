"""Where the programs are."""

import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spiralwatch-tests"
ROOT = Path(__file__).parents[2]


class MissingProgram(Exception):
    """Under pytest this skips the test, or fails it where CI is set."""

    def __init__(self, name):
        super().__init__(f"{name} is not installed (.ci/install installs it on Debian)")


def program(*names):
    """The path of the first of these names, or paths, that can be run."""
    for name in names:
        if path := shutil.which(name):
            return path
    raise MissingProgram(names[0])


def run(*command, **options):
    """Runs a command to its end. Returns all it printed; a failure raises with that text."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=240, **options
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def chromium_path():
    """For Playwright's `executable_path`."""
    return program("chromium", "chromium-browser", "google-chrome")


def memory_server_command():
    """The MCP reference memory server, on stdio. It keeps its graph in the file MEMORY_FILE_PATH."""
    script = CACHE / "memory-server/node_modules/.bin/mcp-server-memory"
    if not script.exists():
        raise MissingProgram("@modelcontextprotocol/server-memory")
    return [program("node"), str(script)]
