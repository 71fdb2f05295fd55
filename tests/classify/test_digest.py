import numpy as np

from spiralwatch.classify.digest import MAX_WORDS, digests


def read(*sentences):
    """Each sentence is the ranker's logit and its length in words."""
    logits = np.array([[logit, -9] for logit, _ in sentences], np.float32).reshape(-1, 2)
    return list(digests(logits, [length for _, length in sentences]))


def test_a_short_post_is_read_whole_and_a_dull_one_not_at_all():
    assert read((-9, 10), (-9, 10)) == [[0, 1]]
    assert read((-9, 40), (-9, 40)) == read() == []


def test_a_lead_in_brings_the_sentence_after_it():
    assert read((-9, 30), (1, 3), (-9, 30), (-9, 30)) == [[1, 2]]


def test_what_does_not_fit_is_read_next_and_nothing_twice():
    half = MAX_WORDS // 2
    assert read((0, 3), (2, half), (1, half), (0.5, half)) == [[1, 2], [0, 3]]


def test_the_work_on_a_post_is_bounded():
    assert sum(map(len, read(*[(5, 20)] * 1000))) * 20 <= 2 * MAX_WORDS
