"""`spiralwatch watch`, as a process, against the real service."""

import contextlib
import os
import subprocess
import sys
import time

from spiralwatch.ingest.follow.follower import Follower
from spiralwatch.ingest.logs import Log
from spiralwatch.ingest.mapping import Mapping
from tests import support
from tests.ingest.reading import lines, post, write
from tests.services.util import wait_until


@contextlib.contextmanager
def watching(path, url):
    command = [
        sys.executable,
        "-m",
        "spiralwatch",
        "watch",
        path,
        "--to",
        url,
        "--state",
        path.parent / "state",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_nothing_is_lost_or_repeated_when_either_side_is_killed(serve, tmp_path):
    server, path = serve(), tmp_path / "team.jsonl"

    def append():
        with path.open("a") as file:
            file.write(lines(post("ok")) * 3)

    def arrives(posts):
        wait_until(lambda: (server.health() or {}).get("posts", 0) >= posts)
        assert server.health()["posts"] == posts

    append()
    with watching(path, server.url):
        arrives(3)
    append()
    path.rename(tmp_path / "team.jsonl.1")
    append()
    with watching(path, server.url) as process:
        arrives(9)
        server.stop()
        append()
        assert any("trying again" in line for line in process.stderr)
        server.start()
        arrives(12)
    again = support.cli("watch", path, "--to", server.url, "--state", tmp_path / "state", "--once")
    assert (again.returncode, again.stdout) == (0, f"Sent 0 new events to {server.url}.\n")


def test_what_a_busy_file_already_holds_pages_nobody_and_what_follows_does(harness, tmp_path):
    fight = [support.write(f"agent{turn % 2}", turn % 2) for turn in range(10)]
    path = write(tmp_path / "team.jsonl", [*fight, *support.posts(200, 0.5), *support.posts(400, 0.05)])
    os.utime(path, (0, harness.now))

    def deliver(records):
        harness.pipeline.ingest([record.event for record in records], "http")

    with contextlib.closing(
        Follower(Log(path, Mapping()), tmp_path / "state", deliver, 5, lambda: harness.now)
    ) as follower:
        follower.poll()
        harness.wait(10)
        assert (harness.health()["posts"], harness.pages()) == (600, [])
        with path.open("a") as file:
            file.write(lines(*[each | {"ts": time.time() - 1e8} for each in fight]))
        os.utime(path, (0, harness.now))
        follower.poll()
    harness.wait(10)
    assert [page["name"] for page in harness.pages()] == ["ReversalSpiral"]
