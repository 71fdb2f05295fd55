import pytest

from spiralwatch.classify.metrics import Outcome, score


def outcomes(count, truth, predicted, team="a", **more):
    fields = {"concession": False, "predicted_concession": False} | more
    return [Outcome(team=team, revision=truth, predicted_revision=predicted, **fields)] * count


def test_precision_recall_and_f1_follow_the_counts():
    found = score(outcomes(6, True, True) + outcomes(2, False, True) + outcomes(4, True, False)).revisions
    assert (found.labelled, found.predicted) == (10, 8)
    assert (found.precision.value, found.recall.value) == (0.75, 0.6)
    assert found.f1.value == pytest.approx(2 / 3)
    assert found.f1.low < found.f1.value < found.f1.high


def test_close_calls_are_left_out_of_the_clear_figure():
    scores = score(outcomes(5, True, True) + outcomes(5, True, False, sure=False))
    assert (scores.revisions.recall.value, scores.clear_revisions.recall.value) == (0.5, 1.0)


def test_concessions_are_scored_apart_from_revisions():
    scores = score(outcomes(1, True, True, concession=True) + outcomes(1, True, True))
    assert (scores.revisions.f1.value, scores.concessions.f1.value) == (1.0, 0.0)


def test_share_error_is_the_mean_over_teams_of_randomly_sampled_posts():
    over = outcomes(1, False, True) + outcomes(9, False, False) + outcomes(50, False, True, random=False)
    under = outcomes(3, True, False, team="b") + outcomes(7, False, False, team="b")
    scores = score(over + under + outcomes(4, True, False, team="cued", random=False))
    assert [(share.team, share.posts) for share in scores.shares] == [("a", 10), ("b", 10)]
    assert scores.share_error_points.value == pytest.approx(20)


def test_intervals_narrow_with_more_posts():
    sample = outcomes(6, True, True) + outcomes(4, True, False)
    few, many = score(sample).revisions.f1, score(sample * 100).revisions.f1
    assert many.high - many.low < (few.high - few.low) / 5


@pytest.mark.parametrize("sample", [[], outcomes(3, False, False)])
def test_a_figure_without_any_case_is_undefined(sample):
    assert score(sample).revisions.f1 is None
