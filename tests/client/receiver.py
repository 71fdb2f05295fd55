"""A stand-in for the service that fails on cue, which the real one cannot be made to do."""

import json
import threading

from tests.support import Receiver


class ScriptedService(Receiver):
    """`script` says what happens to the next requests: a status, `(status, headers)` or "lose the answer"."""

    def __init__(self):
        super().__init__(self._answer)
        self.script, self.events = [], []
        self.most_bytes = float("inf")
        self.answering = threading.Event()
        self.answering.set()

    def texts(self):
        return [event["text"] for event in self.events if "text" in event]

    def _answer(self, request):
        self.answering.wait()
        step = self.script.pop(0) if self.script else 413 if len(request.body) > self.most_bytes else 200
        if step == "lose the answer":
            self._take(request.json())
            return 200, {"Content-Length": 100}, b""
        if step == 200:
            return 200, {}, json.dumps(self._take(request.json())).encode()
        return *(step if isinstance(step, tuple) else (step, {})), b"<html>Something else</html>"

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
