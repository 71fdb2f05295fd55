"""A stand-in for the service that fails on cue, which the real one cannot be made to do."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.services.util import free_port


class Receiver:
    """`script` says what happens to the next requests: a status, `(status, headers)` or "lose the answer"."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.script, self.requests, self.tokens, self.events = [], [], [], []
        self.most_bytes = float("inf")
        self.answering = threading.Event()
        self.answering.set()
        self._server = None

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                receiver._answer(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def texts(self):
        return [event["text"] for event in self.events if "text" in event]

    def _answer(self, request):
        body = request.rfile.read(int(request.headers["content-length"]))
        self.answering.wait()
        events = json.loads(body)
        self.requests.append(events)
        self.tokens.append(request.headers["authorization"])
        step = self.script.pop(0) if self.script else 413 if len(body) > self.most_bytes else 200
        status, headers = step if isinstance(step, tuple) else (step, {})
        answer = b"<html>Something else</html>"
        if status in (200, "lose the answer"):
            answer = json.dumps(self._take(events)).encode()
        if status == "lose the answer":
            return
        request.send_response(status)
        for header in {"content-length": str(len(answer)), **headers}.items():
            request.send_header(*header)
        request.end_headers()
        request.wfile.write(answer)

    def _take(self, events):
        known = {event.get("id") for event in self.events} - {None}
        refused = [at for at, event in enumerate(events) if event.get("text") == "refuse me"]
        new = [e for at, e in enumerate(events) if at not in refused and e.get("id") not in known]
        self.events += new
        return {
            "accepted": len(new),
            "duplicates": len(events) - len(new) - len(refused),
            "rejected": [{"index": at, "error": "refused as asked"} for at in refused],
        }
