"""Starting and timing the peers. The other files here are scripts, which run in the peers' own environment."""

import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

import httpx

from benchmarks.speed import measure
from benchmarks.speed.traffic import encode
from tests.services.programs import CACHE, ROOT
from tests.services.util import free_port, wait_until

_HERE = Path(__file__).parent
_PHOENIX_OFFLINE = {
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
}


@functools.cache
def python():
    folder, wanted = CACHE / "peers", ROOT / "benchmarks/requirements.txt"
    installed = folder / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"Installing the peers into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "--quiet", "-r", wanted], check=True, stdout=sys.stderr
        )
        installed.write_text(wanted.read_text())
    return folder / "bin/python"


@contextlib.contextmanager
def _running(folder, *arguments, **variables):
    """With none of the user's variables, which could point a peer at an account or a database of theirs."""
    variables |= {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONPATH": str(ROOT)}
    with (folder / "log").open("a") as log:
        process = subprocess.Popen([python(), *arguments], env=variables, cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    except BaseException:
        print((folder / "log").read_text()[-3000:], file=sys.stderr)
        raise
    finally:
        process.kill()
        process.wait()


def _consume(script, bootstrap, topic, total, count_stored):
    with measure.scratch() as folder, contextlib.ExitStack() as stack:
        with measure.on_one_core():
            process = stack.enter_context(_running(folder, _HERE / script, bootstrap, topic, folder))
        return measure.rate(process.pid, lambda: count_stored(folder), total)


def faust(bootstrap, topic, total):
    def count(folder):
        return 100 * (folder / "progress").stat().st_size if (folder / "progress").exists() else 0

    return _consume("faust_app.py", bootstrap, topic, total, count)


def quix(bootstrap, topic, total):
    def count(folder):
        return measure.sqlite_number(folder / "quix.db", "SELECT max(rowid) FROM events")

    return _consume("quix_app.py", bootstrap, topic, total, count)


def phoenix(posts):
    """Until the spans are in its SQLite database, which it does not sync."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    address = ["--host", "127.0.0.1", "--port", str(port), "--grpc-port", str(free_port())]
    with measure.scratch() as folder, contextlib.ExitStack() as stack:
        (folder / "posts").write_bytes(b"\n".join(map(encode, posts)))
        serve = "-m", "phoenix.server.main", "serve", *address
        with measure.on_one_core():
            server = stack.enter_context(
                _running(folder, *serve, PHOENIX_WORKING_DIR=str(folder), **_PHOENIX_OFFLINE)
            )

        def is_up():
            assert server.poll() is None, "Phoenix has ended"
            return httpx.get(f"{url}/healthz", trust_env=False)

        wait_until(is_up, 180, ignoring=httpx.TransportError)
        stack.enter_context(_running(folder, _HERE / "phoenix_spans.py", url, folder / "posts"))
        count = functools.partial(measure.sqlite_number, folder / "phoenix.db", "SELECT max(id) FROM spans")
        return measure.rate(server.pid, count, len(posts))
