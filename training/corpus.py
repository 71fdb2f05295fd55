"""Reads the corpus folder and the project's own written posts into one shape."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spiralwatch.classify.model import CONCESSION, REVISION
from spiralwatch.classify.prose import Sentence, sentences

WRITTEN = Path(__file__).parent / "data"
# Two names of one team. Left apart, a team would be trained on while it is being tested.
SAME_TEAM = {"estimator-folding": "whest"}
# What a close call is worth, as a probability.
CLOSE_YES, CLOSE_NO = 0.8, 0.25


@dataclass
class Post:
    kind: str  # "post", "excerpt", or the name of a file of written posts
    team: str | None  # None for written text
    sentences: list[tuple[str, ...]]
    whole: np.ndarray  # the four labels of the post, NaN where unknown
    each: np.ndarray  # the four labels of each sentence, NaN where unknown
    marked: np.ndarray  # the sentences that are known to carry the post's labels between them
    row: dict


def load(corpus: Path) -> list[Post]:
    marks = defaultdict(list)
    for mark in rows(WRITTEN / "marks.jsonl"):
        marks[mark["id"]].append(mark)
    labelled = [_labelled(row, marks[row["id"]]) for row in rows(corpus / "labelled.jsonl")]
    written = [corpus / "written.jsonl", *sorted(WRITTEN.glob("written_*.jsonl"))]
    posts = [
        *labelled,
        *(_excerpt(row) for row in rows(corpus / "sentences.jsonl")),
        *(_written(row, path.stem) for path in written for row in rows(path)),
    ]
    return [post for post in posts if post.sentences or post.kind == "post"]


def rows(path: Path) -> Iterator[dict]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def _targets(label: dict) -> np.ndarray:
    yes, no = (1.0, 0.0) if label.get("sure", True) else (CLOSE_YES, CLOSE_NO)
    concession = (1.0 + yes) / 2 if label["concession"] else 0.0
    if label["revision"] == "none":
        return np.array([no / 2 if concession else no, concession, np.nan, np.nan])
    return np.array([yes, concession, label["revision"] == "retraction", label["target"] == "other"])


def _overlapping(found: list[Sentence], text: str, quotes: list[str]) -> np.ndarray:
    spans = [(text.find(quote), text.find(quote) + len(quote)) for quote in quotes if quote in text]
    return np.array([any(s.start < end and start < s.end for start, end in spans) for s in found], dtype=bool)


def _marked(kind: str, team: str | None, row: dict, found: list[Sentence], marked: np.ndarray) -> Post:
    """A post whose `marked` sentences carry its label. Other sentences of a positive post may do so too."""
    whole = _targets(row["label"])
    each = np.full((len(found), 4), np.nan)
    each[:, :2] = np.where(whole[:2] < 0.5, 0.0, np.nan)
    if marked.sum() == 1:
        each[marked] = whole
        if whole[REVISION] > 0.5 and whole[CONCESSION] > 0.5 and len(found) > 1:
            each[marked, CONCESSION] = np.nan
    else:
        each[marked, :2] = np.where(whole[:2] == 0, 0.0, np.nan)
        each[marked, 2:] = whole[2:]
    return Post(kind, team, [sentence.words for sentence in found], whole, each, marked, row)


def _labelled(row: dict, marks: list[dict]) -> Post:
    """The corpus quotes one piece of evidence a post. `marks` label more of its sentences, by their offsets."""
    found = sentences(row["text"])
    evidence = row["label"].get("evidence")
    marked = _overlapping(found, row["text"], [evidence] if evidence else [])
    post = _marked("post", SAME_TEAM.get(row["source"], row["source"]), row, found, marked)
    for mark in marks:
        within = np.array([s.start <= (mark["start"] + mark["end"]) // 2 < s.end for s in found])
        for head, name in ((REVISION, "revision"), (CONCESSION, "concession")):
            if mark[name] is not None and post.whole[head] > 0.5:
                post.each[within, head] = post.whole[head] * mark[name]
    return post


def _excerpt(row: dict) -> Post:
    """One labelled sentence, between neighbours that have no label."""
    before, middle, after = (sentences(row[part] or "") for part in ("before", "text", "after"))
    marked = np.repeat([False, True, False], [len(before), len(middle), len(after)])
    post = _marked(
        "excerpt", SAME_TEAM.get(row["source"], row["source"]), row, before + middle + after, marked
    )
    post.each[~marked] = np.nan
    return post


def _written(row: dict, kind: str) -> Post:
    found = sentences(row["text"])
    marked = _overlapping(found, row["text"], row.get("evidence") or [])
    if not marked.any() and (row["label"]["revision"] != "none" or row["label"]["concession"]):
        marked[:] = True
    return _marked(kind, None, row, found, marked)
