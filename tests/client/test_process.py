"""The client in a program of its own: importing, forking and exiting."""

import os
import subprocess
import sys

from tests.services.util import free_port


def run(program, url=""):
    return subprocess.run(
        [sys.executable, "-c", f"from spiralwatch import Client, AsyncClient\n{program}"],
        env=os.environ | {"SPIRALWATCH_URL": url},
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )


def test_making_a_client_loads_none_of_the_server_and_no_heavy_library():
    loaded = set(run("import sys; Client('m'); print(*sys.modules)").stdout.split())
    assert "spiralwatch.client.sender" in loaded
    assert not loaded & {"pydantic", "httpx", "kafka", "fastapi", "sqlalchemy", "numpy", "asyncio"}


def test_events_are_delivered_at_exit_even_from_a_thread_that_outlives_the_main_one(receiver):
    program = """
import threading
client = Client("m")
client.post("a", "main")
threading.Thread(target=lambda: (threading.main_thread().join(), client.post("a", "late"))).start()
"""
    assert run(program, receiver.url).stderr == ""
    assert receiver.texts() == ["main", "late"]


def test_with_the_service_down_a_program_exits_and_says_what_was_lost():
    result = run("Client('m').post('a', 'x')", f"http://127.0.0.1:{free_port()}")
    assert result.stderr.count("exiting with 1 event undelivered: cannot reach") == 1


def test_with_the_service_hanging_a_program_exits(receiver):
    receiver.answering.clear()
    program = "from spiralwatch.client import sender; sender.EXIT_WAIT_S = 1; Client('m').post('a', 'x')"
    assert "1 event undelivered: no answer in time" in run(program, receiver.url).stderr


def test_children_forked_while_the_sender_starts_send_only_their_own_events(receiver):
    program = """
import multiprocessing, time
client = Client("m")
client.post("a", "parent")
for n in range(3):
    time.sleep(0.04)
    multiprocessing.get_context("fork").Process(target=client.post, args=("a", f"child {n}")).start()
"""
    run(program, receiver.url)
    sent = sorted(event["text"] for body in receiver.bodies() for event in body)
    assert sent == ["child 0", "child 1", "child 2", "parent"]
