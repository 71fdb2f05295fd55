"""Ways to run spiralwatch in a test, and short ways to write events."""

import contextlib
import http.server
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import NamedTuple
from urllib.parse import quote

import httpx
import msgspec
from fastapi.testclient import TestClient
from sqlalchemy import select

from spiralwatch.api.app import create_app
from spiralwatch.api.service import Service
from spiralwatch.classify.reading import Reading
from spiralwatch.events.documents import decode_event
from spiralwatch.pipeline import Pipeline
from spiralwatch.settings import Settings
from spiralwatch.store.database import open_database
from spiralwatch.store.tables import outbox
from tests.services.util import free_port, wait_until

T0 = 1_785_000_000.0  # a time in July 2026
MINUTE, HOUR, DAY = 60, 3600, 86400


def post(kind="message", agent="ana", text="a post", **fields):
    return {"type": "post", "mission": "m", "agent": agent, "text": text, "kind": kind} | fields


def write(agent, value, slot="fact", **fields):
    return {"type": "memory_write", "mission": "m", "agent": agent, "slot": slot, "value": value} | fields


def gate(state, name="review-1", **fields):
    return {"type": "gate", "mission": "m", "gate": name, "state": state} | fields


def event(type_, **fields):
    return {"type": type_, "mission": "m"} | fields


def posts(count, share, **fields):
    """Declared posts, with corrections spread evenly at that share."""
    revises = (int((i + 1) * share + 1e-9) > int(i * share + 1e-9) for i in range(count))
    return [post("correction" if revision else "message", **fields) for revision in revises]


def alerts(summary, name, state=None):
    return [a for a in summary["alerts"] if a["name"] == name and state in (None, a["state"])]


def cli(*args, input=None, **settings):
    """Runs the command in a process of its own."""
    command = [sys.executable, "-m", "spiralwatch", *map(str, args)]
    return subprocess.run(
        command, input=input, capture_output=True, text=True, env=environment(settings), timeout=120
    )


def environment(settings):
    as_text = {k: v if isinstance(v, str) else json.dumps(v) for k, v in settings.items() if v is not None}
    return os.environ | {f"SPIRALWATCH_{name.upper()}": value for name, value in as_text.items()}


class ScriptedClassifier:
    """Reads the words `correction`, `retraction`, `other`, `concession` and `unread`, for tests of what follows."""

    def read(self, texts):
        return [self._read(text.split()) for text in texts]

    @staticmethod
    def _read(words):
        revision = next((word for word in ("retraction", "correction") if word in words), "none")
        target = None if revision == "none" else "other" if "other" in words else "own"
        shown = revision if target else "concession" if "concession" in words else None
        return Reading(
            revision, target, "concession" in words, 0.9 if target else 0.01, shown, "unread" in words
        )


class Harness(contextlib.ExitStack):
    """The real pipeline, database and routes in this process, under a clock that the test moves (`now`).

    No background loop runs: call `wait` for the wall clock's work, and `pages` to see the outbox.
    """

    def __init__(self, classifier=None, **settings):
        super().__init__()
        self.now = T0
        self.settings = Settings(**{"database": "sqlite://", "webhook_url": "http://127.0.0.1:9/"} | settings)
        self.database = self.enter_context(open_database(self.settings))
        self.pipeline = Pipeline(
            self.database, self.settings, classifier or ScriptedClassifier(), lambda: self.now
        )
        self.service = Service(self.pipeline)
        self.reader = self.service.reader
        self.callback(self.service.exporter.release)
        self._http = None

    @property
    def http(self):
        self._http = self._http or TestClient(create_app(self.service), base_url="http://127.0.0.1")
        return self._http

    def send(self, *events):
        """Events or lists of them, as one batch."""
        flat = [e for item in events for e in (item if isinstance(item, list) else [item])]
        return self.pipeline.ingest([decode_event(json.dumps(e).encode()) for e in flat], "http")

    def wait(self, seconds):
        self.now += seconds
        while self.pipeline.tick():
            pass

    def health(self, mission="m"):
        return json.loads(msgspec.json.encode(self.reader.summary(mission)))

    def alerts(self, name, state=None, mission="m"):
        return alerts(self.health(mission), name, state)

    def pages(self, receiver="webhook"):
        query = select(outbox.c.body).where(outbox.c.receiver == receiver).order_by(outbox.c.id)
        with self.database.read() as connection:
            return [json.loads(body) for body in connection.scalars(query)]


class Server:
    """`spiralwatch serve` in a process of its own. It can be stopped, killed and started again on its port."""

    def __init__(self, command=("serve",), **settings):
        self.port = settings.pop("port", None) or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command, self.settings, self.process = command, settings, None
        headers = {"Authorization": f"Bearer {settings['token']}"} if settings.get("token") else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        self._log = tempfile.NamedTemporaryFile("a+")  # noqa: SIM115

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "spiralwatch", *self.command],
            env=environment(self.settings | {"port": self.port}),
            stdout=self._log,
            stderr=self._log,
        )

        def is_up():
            assert self.process.poll() is None, self.log()
            return self.http.get("/healthz").is_success

        wait_until(is_up, 90, ignoring=(httpx.TransportError,))
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(60)

    def close(self):
        self.stop(signal.SIGKILL)
        self.http.close()
        self._log.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def send(self, events):
        return self.http.post("/v1/events", json=events).raise_for_status().json()

    def health(self, mission="m"):
        """None for an unknown mission."""
        answer = self.http.get(f"/v1/missions/{quote(mission, safe='')}/health")
        return None if answer.status_code == 404 else answer.raise_for_status().json()


class Delivered(NamedTuple):
    at: float
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


class Receiver:
    """A local HTTP server that keeps what is posted to it. `answer(request)` gives status, headers and body."""

    def __init__(self, answer=lambda request: (200, {}, b"")):
        self.answer, self.requests, self.port = answer, [], free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Delivered(
                    time.time(), self.path, {k.lower(): v for k, v in self.headers.items()}, body
                )
                receiver.requests.append(request)
                status, headers, answer = receiver.answer(request)
                with contextlib.suppress(OSError):  # the sender may have given up
                    self.send_response(status)
                    for name, value in {"Content-Length": len(answer), **headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(answer)

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def bodies(self):
        return [request.json() for request in self.requests]
