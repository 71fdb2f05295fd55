import json

import numpy as np
import pytest

from training.corpus import key, load
from training.written import written_rows

TEXT = "The deploy is done. My count was wrong. Lunch is next."


def load_real(folder, label, excerpt_source="other"):
    post = {"id": "x-1", "source": "whest", "text": TEXT, "label": label}
    excerpt = {"source": excerpt_source, "before": "One.", "text": "Two.", "after": "", "label": label}
    for name, rows in {"labelled": [post], "sentences": [excerpt], "written": []}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [post for post in load(folder) if post.kind in ("post", "excerpt")]


def test_only_the_evidence_of_a_revision_is_a_known_positive(tmp_path):
    label = {"revision": "correction", "concession": False, "target": "own", "evidence": "count was wrong"}
    post, excerpt = load_real(tmp_path, label)
    np.testing.assert_equal(post.each[:, :2], [[np.nan, 0], [1, 0], [np.nan, 0]])
    np.testing.assert_equal(excerpt.each[:, 0], [np.nan, 1])


def test_a_team_with_two_names_is_left_out_as_one(tmp_path):
    label = {"revision": "none", "concession": False, "target": None}
    assert [post.team for post in load_real(tmp_path, label, "estimator-folding")] == ["whest", "whest"]


def test_marks_label_the_sentences_that_the_evidence_leaves_unknown(tmp_path, monkeypatch):
    marks = tmp_path / "marks.jsonl"
    marks.write_text(json.dumps({"key": key(TEXT), "marks": [[20, 39, "RT"], [40, 54, "RO?"]]}))
    monkeypatch.setattr("training.corpus.MARKS", marks)
    label = {"revision": "correction", "concession": False, "target": "own", "evidence": "count was wrong"}
    post, _excerpt = load_real(tmp_path, label)
    np.testing.assert_equal(post.each, [[0, 0, np.nan, np.nan], [1, 0, 0, 0], [0.8, 0, 1, 0]])


def test_a_written_line_gives_its_label_and_evidence(tmp_path):
    path = tmp_path / "posts.txt"
    path.write_text("CO+? | Rerun | done.\\n[[Fair, it is 14.]]\nCX | Hello.\n")
    rows = written_rows(path)
    assert next(rows) == {
        "text": "Rerun | done.\nFair, it is 14.",
        "label": {"revision": "correction", "target": "own", "concession": True, "sure": False},
        "evidence": ["Fair, it is 14."],
    }
    with pytest.raises(ValueError, match="'CX' is not a label code"):
        next(rows)
