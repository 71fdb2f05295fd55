"""A team's folder: `config.json`, and `inboxes/<recipient>.json`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from spiralwatch.events import BadEvent, Gate, Post
from spiralwatch.events.documents import parse_json
from spiralwatch.ingest.records import Fields, Record, checked, dig, digest, json_values, text_at, time_of

_REQUESTS = {
    "shutdown_request": "shutdown",
    "plan_approval_request": "plan",
    "permission_request": "permission",
}
_ANSWERS = {
    "shutdown_approved",
    "shutdown_rejected",
    "shutdown_response",
    "plan_approval_response",
    "permission_response",
}


def read_inboxes(paths: Iterable[Path], mission: str | None) -> Iterator[Record]:
    records = []
    for path in paths:
        team = mission or _team_name(path.absolute())
        for where, entry in json_values(path):
            if isinstance(entry, BadEvent):
                records.append(Record(where, entry))
            elif not text_at(entry, "from") or not isinstance(entry.get("text"), str):
                records.append(Record(where, BadEvent("expected an inbox entry, with `from` and `text`")))
            elif fields := _event(entry, path.stem):
                # `read` is left out of the id, since it changes.
                made = digest(path.stem, entry["from"], entry.get("timestamp"), entry["text"])
                common = {"mission": team, "id": entry.get("msg_id") or made, "ts": entry.get("timestamp")}
                records.append(checked(where, common | fields))
    yield from records
    yield from _abandoned(records)


def _team_name(inbox: Path) -> str:
    # Copies of a team's inboxes may be kept in folders beside one `config.json`.
    for folder in inbox.parents[1:3]:
        _where, config = next(json_values(folder / "config.json"), (None, None))
        if text_at(config, "name") and dig(config, "members") is not None:
            return text_at(config, "name")
    return inbox.parent.parent.name


def _event(entry: Fields, recipient: str) -> Fields | None:
    sender, text = entry["from"], entry["text"]
    inner = _inner(text)
    kind = text_at(inner, "type")
    # Inboxes are emptied as they are read, so an answer may never be seen: these gates do not block.
    gate = {"type": "gate", "gate": dig(inner, "requestId") or dig(inner, "request_id"), "blocking": False}
    if kind == "idle_notification":
        return None
    if kind in _REQUESTS:
        return gate | {"state": "opened", "kind": _REQUESTS[kind], "agent": sender, "waits_on": recipient}
    if kind in _ANSWERS:
        yes = inner.get("approved") or inner.get("approve") or inner.get("subtype") == "success"
        return gate | {
            "state": "closed",
            "outcome": "approved" if yes or kind == "shutdown_approved" else "rejected",
        }
    if kind == "task_assignment":
        text = f"{text_at(inner, 'subject')}\n\n{text_at(inner, 'description')}".strip()
    return {"type": "post", "agent": sender, "to": recipient, "text": text}


def _inner(text: str) -> Any:
    try:
        return parse_json(text.encode()) if text.lstrip().startswith("{") else None
    except BadEvent:
        return None


def _abandoned(records: list[Record]) -> Iterator[Record]:
    """Closes each request that has no answer at the next post of the agent who made it."""
    events = sorted((r for r in records if not isinstance(r.event, BadEvent)), key=time_of)
    answered = {(e.mission, e.gate) for _, e in events if isinstance(e, Gate) and e.state == "closed"}
    waiting: dict[tuple[str, str | None], list[Gate]] = {}
    for where, event in events:
        if isinstance(event, Gate) and (event.mission, event.gate) not in answered:
            waiting.setdefault((event.mission, event.agent), []).append(event)
        elif isinstance(event, Post):
            for gate in waiting.pop((event.mission, event.agent), []):
                yield Record(
                    where, msgspec.structs.replace(gate, id=f"{gate.id}:left", state="closed", ts=event.ts)
                )
