import json

import numpy as np

from training.corpus import load

TEXT = "The deploy is done. My count was wrong. Lunch is next."


def load_real(folder, label, excerpt_source="other"):
    post = {"id": "x-1", "source": "whest", "text": TEXT, "label": label}
    excerpt = {"source": excerpt_source, "before": "One.", "text": "Two.", "after": "", "label": label}
    for name, rows in {"labelled": [post], "sentences": [excerpt], "written": []}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [post for post in load(folder) if post.team]


def test_only_the_evidence_of_a_revision_is_a_known_positive(tmp_path):
    label = {"revision": "correction", "concession": False, "target": "own", "evidence": "count was wrong"}
    post, excerpt = load_real(tmp_path, label)
    np.testing.assert_equal(post.each[:, :2], [[np.nan, 0], [1, 0], [np.nan, 0]])
    np.testing.assert_equal(excerpt.each[:, 0], [np.nan, 1])


def test_a_team_with_two_names_is_left_out_as_one(tmp_path):
    label = {"revision": "none", "concession": False, "target": None}
    assert [post.team for post in load_real(tmp_path, label, "estimator-folding")] == ["whest", "whest"]
