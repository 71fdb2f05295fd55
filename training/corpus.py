"""Reads the corpus folder and training/data into one shape. training/data/README.md has the formats."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spiralwatch.classify.model import CONCESSION, REVISION
from spiralwatch.classify.prose import Sentence, sentences
from training.labels import from_code, targets
from training.written import WRITTEN, written_rows

MARKS = Path(__file__).parent / "data" / "marks.jsonl"
# Two names of one team. Left apart, a team would be trained on while it is being tested.
SAME_TEAM = {"estimator-folding": "whest"}
_NEGATIVE = targets(from_code("N"))

# By a text's key: the start, end and code of all but its plain sentences.
Marks = dict[str, list[tuple[int, int, str]]]


@dataclass
class Post:
    kind: str  # "post", "channel", "excerpt", or the name of a file of written posts
    team: str | None  # None for written text
    sentences: list[tuple[str, ...]]
    whole: np.ndarray  # the four labels of the post, NaN where unknown
    each: np.ndarray  # the four labels of each sentence, NaN where unknown
    marked: np.ndarray  # the sentences that are known to carry the post's labels between them
    row: dict


def load(corpus: Path) -> list[Post]:
    marks = {row["key"]: row["marks"] for row in rows(MARKS)}
    labelled = list(rows(corpus / "labelled.jsonl"))
    texts = {row["text"] for row in labelled}
    posts = [
        *(_labelled(row, marks) for row in labelled),
        *(
            _channel_post(row, path.stem, marks)
            for path in sorted(corpus.glob("channels/*.jsonl"))
            for row in rows(path)
            if row["text"] not in texts and key(row["text"]) in marks
        ),
        *(_excerpt(row) for row in rows(corpus / "sentences.jsonl")),
        *(_written("written", row) for row in rows(corpus / "written.jsonl")),
        *(_written(path.stem, row) for path in sorted(WRITTEN.glob("*.txt")) for row in written_rows(path)),
    ]
    return [post for post in posts if post.sentences or post.kind == "post"]


def rows(path: Path) -> Iterator[dict]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def key(text: str) -> str:
    """Stands for a text of the corpus, which the project does not hold."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _team(row: dict) -> str:
    return SAME_TEAM.get(row["source"], row["source"])


def _overlapping(found: list[Sentence], text: str, quotes: list[str]) -> np.ndarray:
    spans = [(text.find(quote), text.find(quote) + len(quote)) for quote in quotes if quote in text]
    return np.array([any(s.start < end and start < s.end for start, end in spans) for s in found], dtype=bool)


def _by_marks(text: str, found: list[Sentence], marks: Marks) -> np.ndarray:
    """The labels of each sentence, all NaN for a text that was not marked."""
    each = np.tile(_NEGATIVE if key(text) in marks else np.full(4, np.nan), (len(found), 1))
    for start, end, code in marks.get(key(text), ()):
        labels = targets(from_code(code))
        if code.startswith("N") and code.endswith("?"):  # most explain a revision next to them
            labels[labels > 0] = np.nan
        each[[s.start <= (start + end) // 2 < s.end for s in found]] = labels
    return each


def _by_evidence(kind: str, team: str | None, row: dict, found: list[Sentence], marked: np.ndarray) -> Post:
    """A post whose `marked` sentences carry its label. Other sentences of a positive post may do so too."""
    whole = targets(row["label"])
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


def _labelled(row: dict, marks: Marks) -> Post:
    """The corpus quotes one piece of evidence a post. Marks fill in what it leaves unknown."""
    found = sentences(row["text"])
    evidence = row["label"].get("evidence")
    marked = _overlapping(found, row["text"], [evidence] if evidence else [])
    post = _by_evidence("post", _team(row), row, found, marked)
    post.each = np.where(np.isnan(post.each), _by_marks(row["text"], found, marks), post.each)
    return post


def _channel_post(row: dict, team: str, marks: Marks) -> Post:
    found = sentences(row["text"])
    each = _by_marks(row["text"], found, marks)
    whole = np.array([*np.nan_to_num(each[:, :2]).max(axis=0, initial=0), np.nan, np.nan])
    return Post("channel", team, [s.words for s in found], whole, each, (each[:, :2] > 0).any(axis=1), row)


def _excerpt(row: dict) -> Post:
    """One labelled sentence, between neighbours that have no label."""
    before, middle, after = (sentences(row[part] or "") for part in ("before", "text", "after"))
    marked = np.repeat([False, True, False], [len(before), len(middle), len(after)])
    post = _by_evidence("excerpt", _team(row), row, before + middle + after, marked)
    post.each[~marked] = np.nan
    return post


def _written(kind: str, row: dict) -> Post:
    found = sentences(row["text"])
    marked = _overlapping(found, row["text"], row.get("evidence") or [])
    if not marked.any() and targets(row["label"])[:2].any():
        marked[:] = True
    return _by_evidence(kind, None, row, found, marked)
