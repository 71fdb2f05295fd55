"""Text to a reading: whether a post revises a claim or concedes, and the sentence that shows it."""

import os

# From its import on, ONNX Runtime keeps a device id and reports to its makers. The classifier runs offline.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
