"""Telling a file's format from its name and its first bytes."""

import enum
import io
import itertools
import re
from pathlib import Path
from typing import Any

from spiralwatch.events import BadEvent
from spiralwatch.events.documents import parse_json, split_stream
from spiralwatch.ingest import slack_export
from spiralwatch.ingest.csv_log import find_header
from spiralwatch.ingest.logs import Log, decode
from spiralwatch.ingest.mapping import TYPES, plain
from spiralwatch.ingest.records import text_at

HEAD_BYTES = 2**16
_VALUES = 50
_TRANSCRIPT_NAME = re.compile(r"([0-9a-f-]{36}|agent-.+)\.jsonl")
_TRANSCRIPT_STARTS = {"summary", "file-history-snapshot", "queue-operation"}

EXPECTED = (
    'expected JSON events such as {"type": "post", "mission": "m", "agent": "a", "text": "…"},'
    " a Slack export, or a Claude Code team folder or transcript; for another log, name its fields with"
    " --mapping agent=NAME --mapping text=NAME"
)


class Format(enum.Enum):
    EVENTS = enum.auto()
    CSV = enum.auto()
    MARKDOWN = enum.auto()
    SLACK_ZIP = enum.auto()
    SLACK_DAY = enum.auto()
    INBOX = enum.auto()
    TRANSCRIPT = enum.auto()
    UNKNOWN = enum.auto()  # read as JSON, which explains each line's problem


def detect(log: Log, head: bytes) -> Format:
    path, suffix = log.path.absolute(), log.path.suffix.lower()
    if head.startswith(b"PK") and head[2:4] in (b"\3\4", b"\5\6"):
        return Format.SLACK_ZIP
    if log.mapping.heading and suffix not in (".json", ".jsonl", ".ndjson", ".csv", ".tsv"):
        return Format.MARKDOWN
    if suffix in (".csv", ".tsv"):
        return Format.CSV
    has_objects = False
    for _line, piece in itertools.islice(split_stream(io.BytesIO(head)), _VALUES):
        try:
            value = parse_json(piece)
        except BadEvent:
            # A first prompt can be longer than the head.
            value = {"type": "user", "parentUuid": None} if piece.startswith(b'{"parentUuid":') else None
        if isinstance(value, dict):
            has_objects = True
            if suffix not in (".md", ".markdown") and (found := _of_value(value, path, bool(log.mapping))):
                return found
    if suffix in (".md", ".markdown"):
        return Format.MARKDOWN
    if _TRANSCRIPT_NAME.fullmatch(path.name) and b'"sessionId"' in head:
        return Format.TRANSCRIPT
    if suffix == ".json" and path.parent.name == "inboxes":
        return Format.INBOX
    if slack_export.DAY_FILE.fullmatch(path.name) and (path.parent.parent / "channels.json").exists():
        return Format.SLACK_DAY
    return Format.CSV if not has_objects and find_header(decode(head), log.mapping) else Format.UNKNOWN


def _of_value(value: dict[str, Any], path: Path, is_mapped: bool) -> Format | None:
    kind = text_at(value, "type")
    if is_mapped or plain(kind) in TYPES or "mission" in value:
        return Format.EVENTS
    if kind in _TRANSCRIPT_STARTS and value.keys() & {"leafUuid", "snapshot", "sessionId"}:
        return Format.TRANSCRIPT
    if kind in ("user", "assistant") and (value.keys() & {"parentUuid", "sessionId"} or _has_blocks(value)):
        return Format.TRANSCRIPT
    if kind == "message" and "ts" in value and slack_export.DAY_FILE.fullmatch(path.name):
        return Format.SLACK_DAY
    if value.keys() >= {"from", "text", "timestamp", "read"} and path.suffix == ".json":
        return Format.INBOX
    return None


def _has_blocks(value: dict[str, Any]) -> bool:
    return isinstance(value.get("message"), dict) and "content" in value["message"]
