"""What the client costs an agent: the import, and one call.

python benchmarks/client.py
"""

import json
import statistics
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from spiralwatch import Client

IMPORTS = 15
CALLS = 20_000
TEXT = "The retry budget is three, not five; I misread the config. " * 20
VALUE = {f"rule {n}": {"text": "never push to main", "since": n} for n in range(10)}


class Sink(BaseHTTPRequestHandler):
    """Accepts everything at once, so that the sending thread competes with the caller as hard as it can."""

    def do_POST(self):
        events = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"accepted": len(events), "duplicates": 0, "rejected": []}).encode())

    def log_message(self, *_):
        pass


def import_ms():
    program = (
        "import time; t = time.perf_counter(); from spiralwatch import Client; print(time.perf_counter() - t)"
    )
    runs = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(IMPORTS))
    return statistics.median(float(seconds) * 1000 for seconds in runs)


def call_us(call):
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        times.append((time.perf_counter() - started) * 1e6)
    return statistics.median(times), statistics.mean(times), statistics.quantiles(times, n=100)[98]


def main():
    print(f"import: {import_ms():.0f} ms (median of {IMPORTS})")
    sink = HTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    with Client("benchmark", f"http://127.0.0.1:{sink.server_port}") as client:
        calls = {
            f"post of {len(TEXT):,} characters": lambda: client.post("builder", TEXT, thread="t"),
            f"write of {len(json.dumps(VALUE))} bytes": lambda: client.memory_write(
                "builder", "rules", VALUE
            ),
        }
        client.marker("warm up")
        for name, call in calls.items():
            client.flush(120)
            print(
                "{}: median {:.1f} µs, mean {:.1f} µs, 99th percentile {:.1f} µs".format(name, *call_us(call))
            )
        client.flush(120)
        print(client.stats)


if __name__ == "__main__":
    main()
