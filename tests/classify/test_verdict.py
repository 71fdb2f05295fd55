import numpy as np

from spiralwatch.classify.model import REVISION, Scored
from spiralwatch.classify.verdict import signals


def pooled(ranks, read=None):
    """`read` gives the encoder's logit for some of the sentences, by their place."""
    read = read or {}
    columns = [np.array(values, np.float32).reshape(-1, 1) for values in (ranks, list(read.values()))]
    return signals(Scored(columns[0].repeat(2, axis=1), list(read), columns[1].repeat(4, axis=1)), REVISION)[
        0
    ]


def test_a_sure_encoder_overrules_a_doubtful_ranker():
    assert pooled([1], read={0: -4}) < 0 < pooled([-1], read={0: 4})


def test_the_opening_counts_for_more_than_the_middle():
    assert pooled([0, -9, -9, -9]) > pooled([-9, -9, 0, -9])


def test_a_sentence_left_unread_counts_but_for_less():
    assert pooled([]) < pooled([1]) < pooled([1], read={0: 1})


def test_harmless_sentences_do_not_add_up_without_end():
    assert pooled([-4] * 10_000) == pooled([-4] * 10) < 0
