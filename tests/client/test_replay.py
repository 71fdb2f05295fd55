from spiralwatch.client.replay import Pace
from spiralwatch.events import Marker


def due(*times, speed=10):
    pace = Pace(speed, now=10_000)
    return [pace.due_s(Marker(mission=mission, name="x", ts=ts)) for mission, ts in times]


def test_gaps_shrink_by_the_speed():
    assert due(("a", 100), ("a", 120), ("a", None), ("a", 150)) == [0, 2, 2, 5]


def test_a_time_that_runs_backwards_or_lies_in_the_future_is_not_waited_for():
    assert due(("a", 100), ("a", 120), ("a", 50), ("a", 1e9), ("a", 130)) == [0, 2, 2, 2, 3]


def test_the_time_between_two_missions_is_not_waited_for():
    assert due(("a", 100), ("a", 120), ("b", 9000), ("b", 9010)) == [0, 2, 2, 3]
