"""Reading made-up files, for the tests of every format."""

import json

from spiralwatch.events import BadEvent
from spiralwatch.ingest.files import read_paths
from spiralwatch.ingest.mapping import load_mapping


def write(path, content):
    """A list becomes JSON Lines in a .jsonl file, and an array elsewhere."""
    if not isinstance(content, str | bytes):
        is_lines = path.suffix == ".jsonl"
        content = lines(*content) if is_lines else json.dumps(content, indent=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def post(text, **fields):
    return {"type": "post", "mission": "m", "agent": "ada", "text": text} | fields


def read(path, *mapping, mission=None):
    """The events, and the problems as they would be shown."""
    records = list(read_paths([path], load_mapping(mapping), mission))
    problems = [f"{where}: {event}" for where, event in records if isinstance(event, BadEvent)]
    return [event for _, event in records if not isinstance(event, BadEvent)], problems


def events_of(path, *mapping, mission=None):
    events, problems = read(path, *mapping, mission=mission)
    assert problems == []
    return events


def said(events):
    return [(event.agent, event.text) for event in events]
