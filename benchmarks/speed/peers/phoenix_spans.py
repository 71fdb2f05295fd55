"""Sends the posts of a JSON Lines file to Phoenix as OTLP spans, as fast as its queue takes them."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

url, path = sys.argv[1:]


def request_for(posts):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for post in posts:
        now = time.time_ns()
        # A mission is a trace, which costs Phoenix less than a trace for each post.
        trace = post["mission"].encode().rjust(16, b"-")
        span = spans.add(
            trace_id=trace,
            span_id=os.urandom(8),
            name="post",
            start_time_unix_nano=now,
            end_time_unix_nano=now,
        )
        fields = {
            "openinference.span.kind": "AGENT",
            "agent.name": post["agent"],
            "output.value": post["text"],
        }
        for key, value in fields.items():
            span.attributes.add(key=key).value.string_value = value
    return request.SerializeToString()


posts = map(json.loads, Path(path).read_bytes().splitlines())
bodies = [request_for(batch) for batch in iter(lambda: list(itertools.islice(posts, 500)), [])]
with httpx.Client(headers={"content-type": "application/x-protobuf"}, timeout=120, trust_env=False) as http:
    for body in bodies:
        while (answer := http.post(f"{url}/v1/traces", content=body)).status_code == 503:
            time.sleep(0.2)
        answer.raise_for_status()
