"""The right answers in a labelled file: `label` events, or a `label` object inside each post."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spiralwatch.detectors.posts import ref_of
from spiralwatch.events import BadEvent, Label, Post
from spiralwatch.ingest.records import Record, checked, dig, json_values, text_at


@dataclass(slots=True)
class Truth:
    revision: bool | None = None
    concession: bool | None = None
    sure: bool = True  # false for a close call
    random: bool = True  # false for a post that was picked because of what it says

    def update(self, label: Label) -> None:
        if label.revision is not None:
            self.revision = label.revision != "none"
        if label.concession is not None:
            self.concession = label.concession


def labelled_posts(
    records: Iterable[Record], report: Callable[[str, object], None]
) -> Iterator[tuple[str, Post, Truth]]:
    """Each post that has a label, once. A label event outranks the post's own, and a judge's is no truth."""
    posts: dict[tuple[str, str], tuple[str, Post]] = {}
    labels: list[tuple[str, Label]] = []
    seqs: dict[str, int] = {}
    for where, event in records:
        if isinstance(event, BadEvent):
            report(where, event)
            continue
        if (event.mission, event.id) in posts:
            if posts[event.mission, event.id or ""][1] != event:
                report(where, f"the id {event.id!r} is already used by a different post")
            continue
        seq = seqs[event.mission] = seqs.get(event.mission, 0) + 1
        if isinstance(event, Post):
            posts[event.mission, ref_of(event, seq)] = where, event
        elif isinstance(event, Label) and event.by == "person":
            labels.append((where, event))

    inside = dict(_labels_inside((where for where, _post in posts.values()), report))
    truths = {key: inside.get((where, post.text)) or Truth() for key, (where, post) in posts.items()}
    for where, label in labels:
        if truth := truths.get((label.mission, label.post)):
            truth.update(label)
        else:
            report(where, f"the label is for {label.post!r}, but its mission has no such post")
    for key, truth in truths.items():
        if truth.revision is not None or truth.concession is not None:
            yield *posts[key], truth


def _labels_inside(
    places: Iterable[str], report: Callable[[str, object], None]
) -> Iterator[tuple[tuple[str, str], Truth]]:
    """By place and text. An event keeps no unknown field, so the posts' files are read once more."""
    for path in map(Path, dict.fromkeys(where.rpartition(":")[0] for where in places)):
        for where, value in json_values(path) if path.is_file() else ():
            if (fields := dig(value, "label")) is not None:
                try:
                    yield (where, text_at(value, "text")), _truth(fields, text_at(value, "sampled"))
                except BadEvent as problem:
                    report(where, f"bad `label`: {problem}")


def _truth(fields: Any, sampled: str) -> Truth:
    if not isinstance(fields, dict):
        raise BadEvent('expected an object such as {"revision": "correction", "concession": false}')
    answers = {name: fields.get(name) for name in ("revision", "concession")}
    label = checked("", {"type": "label", "mission": "any", "post": "any"} | answers).event
    if isinstance(label, BadEvent):
        raise label
    assert isinstance(label, Label)
    truth = Truth(sure=fields.get("sure") is not False, random=sampled.lower() in ("", "random"))
    truth.update(label)
    return truth
